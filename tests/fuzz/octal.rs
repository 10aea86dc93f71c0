//! An octal code is either rejected, or generates exactly the moves that its digits specify.

#![no_main]

use lastmove::games::heaps::Rules;

/// The reference parser. Returns the digit for each amount, starting at amount 0.
fn parse_digits(code: &str) -> Option<Vec<u8>> {
    let (prefix, rest) = match code.as_bytes() {
        [b'0', b'.', rest @ ..] => (0, rest),
        [b'4', b'.', rest @ ..] => (4, rest),
        [b'.', rest @ ..] if !rest.is_empty() => (0, rest),
        _ => return None,
    };
    let rest = rest.iter().map(|byte| byte.checked_sub(b'0').filter(|&digit| digit < 8));
    [Some(prefix)].into_iter().chain(rest).collect()
}

libfuzzer_sys::fuzz_target!(|input: (u8, &str)| {
    let (heap, code) = (u64::from(input.0 % 40), input.1);
    let (rules, digits) = match (Rules::from_octal_code(code), parse_digits(code)) {
        (Ok(rules), Some(digits)) => (rules, digits),
        (Err(error), None) => return assert!(!error.to_string().contains(char::is_control)),
        other => panic!("{other:?}"),
    };
    let mut expected = Vec::new();
    for (remainder, digit) in (0..=heap).rev().zip(digits) {
        for (a, b) in (0..=remainder / 2).map(|a| (a, remainder - a)) {
            let is_legal = digit >> (u8::from(a > 0) + u8::from(b > 0)) & 1 == 1;
            assert_eq!(rules.explain_illegal_move(heap, (a, b)).is_none(), is_legal);
            expected.extend(is_legal.then_some((a, b)));
        }
    }
    assert_eq!(rules.iter_moves(heap, None, u64::MAX).collect::<Vec<_>>(), expected);
    for (index, &previous) in expected.iter().enumerate() {
        assert_eq!(
            rules.iter_moves(heap, Some(previous), u64::MAX).next(),
            expected.get(index + 1).copied()
        );
    }
});
