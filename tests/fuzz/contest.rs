//! The contest reader gives the same answers and the same error however its input is chunked.

#![no_main]

use lastmove::contest::{ContestReader, InputFormat};

fn parse_chunks<'a>(
    format: InputFormat,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> (Vec<u8>, Option<String>) {
    let mut reader = ContestReader::new(format);
    let mut answers = Vec::new();
    let feed_result = chunks.into_iter().try_for_each(|chunk| reader.feed(chunk, &mut answers));
    let error = feed_result.and_then(|()| reader.finish(&mut answers)).err();
    (answers, error.map(|error| error.to_string()))
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let &[mode, split_low, split_high, ref raw_bytes @ ..] = data else { return };
    // The SIMD path supports only digits and whitespace, which random bytes seldom are.
    let to_digit_or_whitespace =
        |byte: u8| if byte < 240 { b"0123456789  \n\n\r\t"[usize::from(byte % 16)] } else { byte };
    let text: Vec<u8> = raw_bytes
        .iter()
        .map(|&byte| if mode % 2 == 0 { byte } else { to_digit_or_whitespace(byte) })
        .collect();
    let (front, back) =
        text.split_at(usize::from(u16::from_le_bytes([split_low, split_high])) % (text.len() + 1));
    for (_, format) in InputFormat::BY_NAME {
        // A one-byte chunk never fills a SIMD block, so this uses only the scalar tokenizer.
        let expected = parse_chunks(format, text.chunks(1));
        assert_eq!(parse_chunks(format, [&text[..]]), expected);
        assert_eq!(parse_chunks(format, [front, back]), expected);
        assert_eq!(parse_chunks(format, text.chunks(2 + usize::from(mode))), expected);
    }
});
