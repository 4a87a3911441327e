//! C's `printf`, on a message from a device: the format, then a word for each number and the bytes of each string.

/// Widths and precisions are held to this.
const WIDEST: usize = 4096;

struct Message<'a>(&'a [u8]);

impl Message<'_> {
    fn word(&mut self) -> u64 {
        let (word, rest) = self.0.split_first_chunk().unwrap_or((&[0; 8], &[]));
        self.0 = rest;
        u64::from_le_bytes(*word)
    }

    /// A string ends with a zero, and is padded to whole words.
    fn string(&mut self) -> String {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        self.0 = self.0.get((bytes.len() + 1).next_multiple_of(8)..).unwrap_or_default();
        String::from_utf8_lossy(bytes).into()
    }
}

pub fn format(message: &[u8]) -> String {
    let mut message = Message(message);
    let (format, mut text) = (message.string(), String::new());
    let mut rest = format.as_str();
    while let Some((plain, after)) = rest.split_once('%') {
        (text, rest) = (text + plain, after);
        text += &conversion(&mut rest, &mut message);
    }
    text + rest
}

/// Takes the characters of `set` from the start of `text`.
fn take<'a>(text: &mut &'a str, set: &str) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !set.contains(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// Converts what follows a `%`.
fn conversion(format: &mut &str, message: &mut Message) -> String {
    let flags = take(format, "-+ #0");
    let mut number = |format: &mut &str| match take(format, "*0123456789") {
        "*" => message.word() as i32,
        digits => digits.parse().unwrap_or(0),
    };
    let width = number(format);
    let precision = (take(format, ".") == ".").then(|| number(format)).and_then(|digits| usize::try_from(digits).ok());
    let (precision, length) = (precision.map(|digits| digits.min(WIDEST)), take(format, "hljztL"));
    let Some(letter) = format.chars().next() else { return "%".into() };
    *format = &format[letter.len_utf8()..];

    let unused = match length {
        "hh" => 56,
        "h" => 48,
        "" => 32,
        _ => 0,
    };
    let plus = ["+", " "].into_iter().find(|sign| flags.contains(sign)).unwrap_or("");
    let sign = |is_negative| if is_negative { "-" } else { plus };
    let digits = |digits: String| match precision {
        Some(0) if digits == "0" => String::new(),
        _ => format!("{digits:0>0$}", precision.unwrap_or(0)),
    };
    let (prefix, body, takes_zeros) = match letter.to_ascii_lowercase() {
        'd' | 'i' => {
            let value = (message.word() << unused) as i64 >> unused;
            (sign(value < 0), digits(value.unsigned_abs().to_string()), precision.is_none())
        }
        base @ ('u' | 'o' | 'x') => {
            let value = message.word() << unused >> unused;
            let (prefix, body) = match base {
                'u' => ("", value.to_string()),
                'o' => ("0", format!("{value:o}")),
                _ => ("0x", format!("{value:x}")),
            };
            (if flags.contains('#') && value != 0 { prefix } else { "" }, digits(body), precision.is_none())
        }
        style @ ('f' | 'e' | 'g' | 'a') => {
            let value = f64::from_bits(message.word());
            let body = real(value.abs(), style, precision, flags.contains('#'));
            (sign(value.is_sign_negative()), body, value.is_finite())
        }
        'p' => ("0x", format!("{:x}", message.word()), false),
        'c' => ("", char::from(message.word() as u8).into(), false),
        's' => ("", message.string().chars().take(precision.unwrap_or(usize::MAX)).collect(), false),
        '%' => return "%".into(),
        _ => return format!("%{letter}"),
    };
    let (is_left, width) = (width < 0 || flags.contains('-'), (width.unsigned_abs() as usize).min(WIDEST));
    let text = match format!("{prefix}{body}") {
        text if is_left => format!("{text:width$}"),
        _ if takes_zeros && flags.contains('0') => format!("{prefix}{body:0>0$}", width.saturating_sub(prefix.len())),
        text => format!("{text:>width$}"),
    };
    if letter.is_ascii_uppercase() { text.to_uppercase() } else { text }
}

/// A number that is not negative.
fn real(value: f64, style: char, precision: Option<usize>, keeps_zeros: bool) -> String {
    let scientific = |digits: usize| {
        let text = format!("{value:.digits$e}");
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        (mantissa.to_string(), exponent.parse::<i32>().unwrap_or(0))
    };
    let trimmed = |text: String| match text.contains('.') && !keeps_zeros {
        true => text.trim_end_matches('0').trim_end_matches('.').to_string(),
        false => text,
    };
    let digits = precision.unwrap_or(6);
    match style {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        'f' => format!("{value:.digits$}"),
        'e' => format!("{}e{:+03}", scientific(digits).0, scientific(digits).1),
        'g' => match scientific(digits.max(1) - 1) {
            (mantissa, exponent) if exponent < -4 || exponent >= digits.max(1) as i32 => {
                format!("{}e{exponent:+03}", trimmed(mantissa))
            }
            (_, exponent) => trimmed(format!("{value:.0$}", (digits.max(1) as i32 - 1 - exponent) as usize)),
        },
        _ => {
            let (field, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
            let exponent = if value == 0.0 { 0 } else { field.max(1) - 1023 };
            format!("0x{}p{exponent:+}", trimmed(format!("{}.{fraction:013x}", field.min(1))))
        }
    }
}

#[cfg(test)]
mod tests {
    fn printf(format: &str, words: &[u64]) -> String {
        let mut message = format.as_bytes().to_vec();
        message.resize((format.len() + 1).next_multiple_of(8), 0);
        message.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        super::format(&message)
    }

    #[test]
    fn integers_and_strings_print_as_in_c() {
        let words = [0xffff_fffb, 0xffff_fffb, 255, 7, 4, 9, u64::from_le_bytes(*b"hello\0\0\0"), 65];
        assert_eq!(
            printf("%d %ld %#06X %+.3i %*u|%-6.4s|%c 100%%", &words),
            "-5 4294967291 0X00FF +007    9|hell  |A 100%"
        );
    }

    #[test]
    fn reals_print_as_in_c() {
        let words = [1.5, -1234.5, 0.0001, 1e6, 100000.0, f64::NEG_INFINITY, 3.0].map(f64::to_bits);
        assert_eq!(printf("%07.2f %.2e %g %g %g %F %a", &words), "0001.50 -1.23e+03 0.0001 1e+06 100000 -INF 0x1.8p+1");
    }
}
