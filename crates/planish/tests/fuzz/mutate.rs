//! Seeded damage to a file.

use planish_testing::Rng;

/// Numbers at which a size, an index or a shift goes wrong.
const EDGES: [u64; 14] =
    [0, 1, 3, 7, 31, 33, 64, 65, 255, 1 << 16, (1 << 31) - 1, 1 << 31, u32::MAX as u64, i64::MAX as u64];

/// Swaps, drops and repeats tokens and lines. A token of the same kind gets further than the syntax does.
pub fn text(source: &[u8], random: &mut Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#._-".contains(byte);
    let mut tokens: Vec<Vec<u8>> = source.chunk_by(|x, y| is_word(x) && is_word(y)).map(Vec::from).collect();
    let kind = |token: &[u8]| match *token {
        [b'0'..=b'9' | b'-', ..] => b'0',
        [b'i', b'0'..=b'9', ..] => b'i',
        [b'a'..=b'z', ..] => b'a',
        [first, ..] => first,
        [] => 0,
    };
    for _ in 0..random.usize(1..4) {
        let mut pick = |wanted: &dyn Fn(&[u8]) -> bool| {
            (0..200).map(|_| random.usize(..tokens.len())).find(|&index| wanted(&tokens[index])).unwrap_or(0)
        };
        let place = pick(&|token| token.iter().any(is_word));
        let (own, any) = (kind(&tokens[place]), pick(&|token| token != b" "));
        let (alike, edge) = (pick(&|token| kind(token) == own), EDGES[random.usize(..EDGES.len())]);
        match (random.u8(..12), own) {
            (0, _) => tokens[any].clear(),
            (1, _) => tokens[place] = tokens[any].clone(),
            (2, _) => tokens[place..].iter_mut().take_while(|token| **token != b"\n").for_each(Vec::clear),
            (3..8, b'0') => tokens[place] = format!("{}{edge}", ["", "", "-"][random.usize(..3)]).into(),
            // Every mention changes, so that the types still agree.
            (3..10, b'i') => {
                let (old, new) = (tokens[place].clone(), format!("i{}", edge % 300).into_bytes());
                tokens.iter_mut().filter(|token| **token == old).for_each(|token| token.clone_from(&new));
            }
            _ => tokens[place] = tokens[alike].clone(),
        }
    }
    let text = tokens.concat();
    if random.u8(..8) == 0 && !text.is_empty() { bytes(&text, random) } else { text }
}

/// Flips bits, overwrites fields and cuts the end off.
pub fn bytes(source: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = source.to_vec();
    for _ in 0..random.usize(1..3) {
        let place = random.usize(..bytes.len());
        match random.u8(..16) {
            0 => bytes.truncate(place + 1),
            1 | 2 => bytes[place] = random.u8(..),
            3 | 4 => {
                let edge = EDGES[random.usize(..EDGES.len())].to_le_bytes().into_iter().take(4 << random.u8(..2));
                bytes[place & !3..].iter_mut().zip(edge).for_each(|(old, new)| *old = new);
            }
            _ => bytes[place] ^= 1 << random.u8(..8),
        }
    }
    bytes
}
