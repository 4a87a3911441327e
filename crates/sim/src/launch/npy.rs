//! NumPy's `.npy` files: a short header, then the array's bytes.

use super::Scalar;
use crate::Tensor;
use crate::number::{Format, sign_extend};

const MAGIC: &[u8] = b"\x93NUMPY";

/// An array as it lies in a `.npy` file. The header is kept, so the array is written back as it came.
#[derive(Clone, Debug)]
pub struct Array {
    header: Vec<u8>,
    /// NumPy's letter for the kind of element.
    kind: char,
    element_size: usize,
    shape: Vec<usize>,
    pub data: Vec<u8>,
}

impl Array {
    /// Takes the contents of a `.npy` file apart, or says what is wrong with them.
    pub fn parse(mut file: Vec<u8>) -> Result<Self, String> {
        let (start, length) = match file.strip_prefix(MAGIC) {
            Some(&[1, _, a, b, ..]) => (10, usize::from(u16::from_le_bytes([a, b]))),
            Some(&[2 | 3, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err("not a .npy file of version 1, 2 or 3".into()),
        };
        let text = String::from_utf8_lossy(file[start..].get(..length).ok_or("the header is cut short")?);
        let (kind, element_size) = element_type(&text)?;
        let shape = shape(&text).ok_or("the header has no valid `shape`")?;
        let size = shape.iter().try_fold(element_size, |size, &extent| size.checked_mul(extent));
        let size = size.ok_or("the `shape` is too large for any memory")?;
        // NumPy saves a transposed array so without being asked, and a kernel would see it turned back.
        let is_by_columns = value_of(&text, "fortran_order").is_some_and(|value| value.starts_with("True"));
        if is_by_columns && shape.iter().filter(|&&extent| extent > 1).count() > 1 {
            let fix = "save `np.ascontiguousarray(a)`, or `a.T` to keep its columns together";
            return Err(format!("the array is in Fortran order; {fix}"));
        }
        let header = file.drain(..start + length).collect();
        if file.len() != size {
            return Err(format!("the shape calls for {size} bytes of data, but there are {}", file.len()));
        }
        Ok(Self { header, kind, element_size, shape, data: file })
    }

    /// What precedes [`Self::data`] in the file.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    pub fn element_size(&self) -> usize {
        self.element_size
    }

    pub fn tensor(&self) -> Tensor {
        let (mut axes, mut stride) = (vec![(0, 0); self.shape.len()], self.element_size as i64);
        for (axis, &extent) in axes.iter_mut().zip(&self.shape).rev() {
            (*axis, stride) = ((extent as u64, stride), stride.saturating_mul(extent as i64));
        }
        Tensor { offset: 0, element_size: self.element_size as u64, axes }
    }

    /// The type of its numbers, unless it holds records.
    pub fn element(&self) -> Option<Scalar> {
        Scalar::of_dtype(self.kind, self.element_size)
    }

    /// The element type in the spelling of launch files, such as `f32`.
    pub fn element_name(&self) -> String {
        match self.kind {
            'b' => "bool".into(),
            'f' | 'i' | 'u' | 'c' => format!("{}{}", self.kind, self.element_size * 8),
            _ => format!("{}-byte records", self.element_size),
        }
    }

    /// Each element as text, in the order of the file.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = String> + '_ {
        self.data.chunks_exact(self.element_size).map(|bytes| {
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            match (self.kind, bytes.len()) {
                ('f', 2) => format!("{:?}", Format::F16.decode(bits as u32) as f32),
                ('f', 4) => format!("{:?}", f32::from_bits(bits as u32)),
                ('f', 8) => format!("{:?}", f64::from_bits(bits)),
                ('i', size @ ..=8) => sign_extend(bits, 8 * size as u32).to_string(),
                ('u' | 'b', ..=8) => bits.to_string(),
                _ => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            }
        })
    }
}

/// The text after `'key':` in the header's dictionary.
fn value_of<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    Some(header.split_once(key)?.1.split_once(':')?.1.trim_start())
}

fn element_type(header: &str) -> Result<(char, usize), String> {
    let quotes = ['\'', '"'];
    let value = value_of(header, "descr").ok_or("the header has no `descr`")?;
    let name = value.strip_prefix(quotes).and_then(|rest| rest.split(quotes).next());
    let name = name.ok_or("structured arrays are not supported; save the array's `view('u1')`")?;
    if name.starts_with('>') {
        return Err(format!("the dtype {name:?} is big-endian, and a GPU is little-endian"));
    }
    let mut letters = name.trim_start_matches(['<', '|', '=']).chars();
    match (letters.next(), letters.as_str().parse()) {
        (Some(kind @ ('b' | 'i' | 'u' | 'f' | 'c' | 'V')), Ok(size @ 1..)) => Ok((kind, size)),
        _ => Err(format!("the dtype {name:?} is not supported")),
    }
}

fn shape(header: &str) -> Option<Vec<usize>> {
    let (shape, _) = value_of(header, "shape")?.strip_prefix('(')?.split_once(')')?;
    let extents = shape.split(',').map(str::trim).filter(|extent| !extent.is_empty());
    extents.map(|extent| extent.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(dtype: &str, shape: &str, data: &[u8]) -> Result<Array, String> {
        let text = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': {shape}, }}\n");
        Array::parse([MAGIC, &[1, 0, text.len() as u8, 0], text.as_bytes(), data].concat())
    }

    #[test]
    fn elements_are_shown_by_their_type() {
        let shown = |dtype, shape| parse(dtype, shape, &[0, 0x3c, 0, 0xc0]).unwrap().elements().collect::<Vec<_>>();
        assert_eq!(shown("'<f2'", "(2,)"), ["1.0", "-2.0"]);
        assert_eq!(shown("'|i1'", "(2, 2)"), ["0", "60", "0", "-64"]);
        assert_eq!(shown("'<u4'", "()"), ["3221240832"]);
    }

    #[test]
    fn fortran_order_is_refused_where_it_matters() {
        let by_columns = |shape| {
            let text = format!("{{'descr': '|u1', 'fortran_order': True, 'shape': {shape}, }}\n");
            Array::parse([MAGIC, &[1, 0, text.len() as u8, 0], text.as_bytes(), &[1, 2, 3, 4]].concat())
        };
        assert!(by_columns("(2, 2)").unwrap_err().contains("Fortran order"));
        assert_eq!(by_columns("(4, 1)").unwrap().data, [1, 2, 3, 4]);
    }

    #[test]
    fn damage_is_named() {
        let error = |dtype, shape| parse(dtype, shape, &[0; 4]).unwrap_err();
        assert!(error("'<f4'", "(2,)").contains("8 bytes"));
        assert!(error("'>f4'", "(1,)").contains("big-endian"));
        assert!(error("'|O'", "(1,)").contains("not supported"));
        assert!(error("[('a', '<f4')]", "(1,)").contains("structured"));
        assert!(error("'<f4'", "(99999999999, 99999999999)").contains("shape"));
        assert!(Array::parse(b"\x93NUMPY\x01\x00\xff\x00{".to_vec()).unwrap_err().contains("cut short"));
    }
}
