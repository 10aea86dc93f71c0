use fastrand::Rng;

use super::*;

/// The answers, and the error message if any.
type ParseOutput = (String, Option<String>);

fn parse_chunks<'a>(
    format: InputFormat,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> ParseOutput {
    let mut reader = ContestReader::new(format);
    let mut answers = Vec::new();
    let feed_result = chunks.into_iter().try_for_each(|chunk| reader.feed(chunk, &mut answers));
    let error = feed_result.and_then(|()| reader.finish(&mut answers)).err();
    (String::from_utf8(answers).unwrap(), error.map(|error| error.to_string()))
}

/// Returns a token and its value. It may have leading zeros, or a `+` unless `is_simd_compatible`.
fn generate_number(rng: &mut Rng, is_simd_compatible: bool) -> (String, u128) {
    let max_digit_count = *rng.choice(&[1, 1, 2, 3, 9, 9, 19, 20, 21, 30]).unwrap();
    let value = rng.u128(1..10u128.pow(max_digit_count));
    let prefix = match rng.u8(..20) {
        0 if !is_simd_compatible => "+".into(),
        1 => "0".repeat(rng.usize(1..70)),
        _ => String::new(),
    };
    (format!("{prefix}{value}"), value)
}

/// Returns valid input and its expected answers, computed from the documented formulas.
fn generate_input(rng: &mut Rng, format: InputFormat) -> (String, String) {
    const SEPARATORS: [&str; 10] =
        [" ", "\n", "\r\n", "\r", "\t", " \n\n ", "\u{A0}", "\u{2028}", "\u{3000}", "\x0C"];
    let is_simd_compatible = rng.bool();
    let case_count = rng.usize(..12);
    let mut tokens = vec![case_count.to_string()];
    let mut answers = String::new();
    for _ in 0..case_count {
        let max_value_count =
            if format == InputFormat::Piles { *rng.choice(&[2, 10, 90]).unwrap() } else { 1 };
        let (value_tokens, values): (Vec<_>, Vec<_>) = (0..rng.usize(1..=max_value_count))
            .map(|_| generate_number(rng, is_simd_compatible))
            .unzip();
        let total: u128 = values.iter().sum();
        let even_index_sum: u128 = values.iter().step_by(2).sum();
        let alice_wins = match format {
            InputFormat::Divisor => total.is_multiple_of(2),
            InputFormat::Piles if values.len() == 1 => total >= 2,
            InputFormat::Piles => total.is_multiple_of(2) && (even_index_sum + total / 2) % 2 == 1,
        };
        if format == InputFormat::Piles {
            tokens.push(values.len().to_string());
        }
        tokens.extend(value_tokens);
        answers += if alice_wins { "Alice\n" } else { "Bob\n" };
    }
    let separators = if is_simd_compatible { &SEPARATORS[..6] } else { &SEPARATORS[..] };
    (tokens.into_iter().map(|token| token + rng.choice(separators).unwrap()).collect(), answers)
}

fn encode_with_bom_or_space(rng: &mut Rng, text: &str) -> Vec<u8> {
    let text = if rng.bool() { format!("\u{FEFF}{text}") } else { format!(" {text}") };
    text.into_bytes()
}

#[test]
fn valid_input_gives_expected_answers_at_every_split_index() {
    let mut rng = Rng::with_seed(2);
    for format in [InputFormat::Piles, InputFormat::Divisor].repeat(40) {
        let (text, answers) = generate_input(&mut rng, format);
        let bytes = encode_with_bom_or_space(&mut rng, &text);
        for split_index in 0..=bytes.len() {
            let (front, back) = bytes.split_at(split_index);
            assert_eq!(
                parse_chunks(format, [front, back]),
                (answers.clone(), None),
                "{split_index} {text:?}"
            );
        }
    }
}

#[test]
fn corrupted_input_gives_same_result_for_any_chunk_size() {
    let mut rng = Rng::with_seed(3);
    let mut error_count = 0;
    for format in [InputFormat::Piles, InputFormat::Divisor].repeat(2000) {
        let (text, _) = generate_input(&mut rng, format);
        let mut bytes = encode_with_bom_or_space(&mut rng, &text);
        let index = rng.usize(..bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(index),
            1 => bytes[index] = rng.u8(..),
            _ => bytes.insert(index, *rng.choice(b"-+., 0\n\r/:").unwrap()),
        }
        let expected = parse_chunks(format, bytes.chunks(1));
        assert_eq!(parse_chunks(format, [&bytes[..]]), expected, "{bytes:?}");
        assert_eq!(parse_chunks(format, bytes.chunks(rng.usize(2..300))), expected, "{bytes:?}");
        error_count += usize::from(expected.1.is_some());
    }
    assert!(
        error_count > 2000,
        "only {error_count} corrupted inputs caused an error, expected over 2000"
    );
}

#[test]
fn unterminated_invalid_token_is_rejected_before_end_of_input() {
    let error =
        ContestReader::new(InputFormat::Piles).feed(&[b'x'; 100], &mut Vec::new()).unwrap_err();
    assert!(error.to_string().contains("\"xxxxxxxxxxxxxxxxxxxxxxxx...\""));
}
