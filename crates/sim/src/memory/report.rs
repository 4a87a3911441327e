//! Says where a byte of global memory is, in its owner's terms.

use super::{Label, Memory, Region, Tensor, Window};

/// A relocated region has so much room to itself on either side.
const RELOCATED_REACH: u64 = 1 << 32;
/// The host packs its buffers, so an address that is further from one than this and its size may be meant for another.
const HOST_REACH: u64 = 1 << 10;

pub fn out_of_bounds(size: usize, offset: i64, name: &str, length: usize) -> String {
    format!("out of bounds: {size} bytes at offset {offset} of {name}, which has {length} bytes")
}

impl Tensor {
    /// The indices of the element at this offset. Only the axis with the longest stride may leave its extent.
    fn indices(&self, offset: i64) -> Option<Vec<i64>> {
        let mut order: Vec<_> = (0..self.axes.len()).filter(|&axis| self.axes[axis].1 != 0).collect();
        // An axis of one element has any stride, and matters only if it comes first.
        order.retain(|&axis| self.axes[axis].0 > 1 || self.axes.iter().all(|&(extent, _)| extent <= 1) && axis == 0);
        order.sort_by_key(|&axis| std::cmp::Reverse(self.axes[axis].1.unsigned_abs()));
        let reversed = self.axes.iter().filter(|axis| axis.1 < 0);
        let lowest = reversed.map(|&(extent, stride)| i128::from(extent.saturating_sub(1)) * i128::from(stride));
        let (mut rest, mut indices) = (i128::from(offset) - lowest.sum::<i128>(), vec![0; self.axes.len()]);
        for axis in order {
            let (extent, stride) = self.axes[axis];
            let steps = rest.div_euclid(i128::from(stride).abs());
            rest = rest.rem_euclid(i128::from(stride).abs());
            indices[axis] = if stride < 0 { i128::from(extent) - 1 - steps } else { steps } as i64;
        }
        (0..self.element_size.into()).contains(&rest).then_some(indices)
    }
}

fn listed<T: ToString>(items: impl Iterator<Item = T>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Label {
    /// The element at this offset in the region, and whether the tensor has it.
    fn element(&self, offset: i64) -> Option<(String, bool)> {
        let tensor = self.tensor.as_ref()?;
        let (name, offset) = (&self.name, offset.wrapping_sub(self.offset).wrapping_sub(tensor.offset as i64));
        let comma = if tensor.axes.len() == 1 { "," } else { "" };
        let shape = listed(tensor.axes.iter().map(|axis| axis.0)) + comma;
        Some(match tensor.indices(offset).filter(|indices| !indices.is_empty()) {
            Some(indices) => {
                let is_inside = indices.iter().zip(&tensor.axes).all(|(&index, &(extent, _))| (index as u64) < extent);
                (format!("{name}[{}] of shape ({shape})", listed(indices.iter())), is_inside)
            }
            None => {
                let elements = offset.checked_div_euclid(tensor.element_size as i64)?;
                (format!("element {elements} from the start of {name}, of shape ({shape})"), elements == 0)
            }
        })
    }
}

impl Region {
    pub fn name(&self) -> String {
        self.labels.iter().map(|label| &*label.name).collect::<Vec<_>>().join(" and ")
    }

    fn element(&self, offset: i64) -> Option<String> {
        let elements = self.labels.iter().filter_map(|label| label.element(offset));
        elements.min_by_key(|&(_, is_inside)| !is_inside).map(|(text, _)| text)
    }
}

impl Memory<'_> {
    pub fn describe(&self, region: usize, offset: usize) -> String {
        let region = &self.regions[region];
        region.element(offset as i64).unwrap_or_else(|| format!("byte {offset} of {}", region.name()))
    }

    /// `beside` is an address that the same instruction could reach, which tells what buffer was meant.
    #[cold]
    pub fn out_of_bounds(&self, address: u64, size: usize, beside: Option<u64>) -> String {
        let Some(window) = beside.and_then(|address| self.window(address)).or_else(|| self.nearest(address)) else {
            return format!("out of bounds: {size} bytes at address {address:#x}, which is in no buffer");
        };
        let (region, offset) = (&self.regions[window.region], address.wrapping_sub(window.base) as i64);
        let text = out_of_bounds(size, offset, &region.name(), region.bytes.size);
        let first_outside = if offset < 0 { offset } else { offset.max(region.bytes.size as i64) };
        region.element(first_outside).map_or(text.clone(), |element| format!("{text}; that is {element}"))
    }

    /// Overruns are far commoner than underruns.
    fn nearest(&self, address: u64) -> Option<Window> {
        let distance = |window: &Window| match address.checked_sub(window.base) {
            Some(offset) => offset.saturating_sub(window.size),
            None => (window.base - address).saturating_mul(16),
        };
        let is_near = |window: &&Window| match window.is_relocated {
            true => address.abs_diff(window.base) <= RELOCATED_REACH + 16 * window.size,
            false => distance(window) <= HOST_REACH + window.size,
        };
        self.windows.iter().filter(is_near).min_by_key(|window| distance(window)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_becomes_the_indices_of_any_view() {
        let indices = |axes: &[(u64, i64)], at| Tensor { offset: 0, element_size: 4, axes: axes.into() }.indices(at);
        assert_eq!(indices(&[(3, 20), (5, 4)], 66), Some(vec![3, 1]));
        assert_eq!(indices(&[(5, 4), (3, 20)], 28), Some(vec![2, 1]));
        assert_eq!(indices(&[(3, 20), (5, 4)], -4), Some(vec![-1, 4]));
        assert_eq!(indices(&[(1, 4), (7, 0), (5, 4)], 20), Some(vec![0, 0, 5]));
        assert_eq!(indices(&[(5, -4)], -12), Some(vec![3]));
        assert_eq!(indices(&[(1, 4)], 8), Some(vec![2]));
        assert_eq!(indices(&[(5, 8)], 12), None);
    }
}
