//! A decoded instruction, as the checks, the costs and the semantics all see it.

mod address;
mod shape;
mod site;

pub use self::address::{Addresses, Addressing, Descriptor, Kind, Space, in_lane};
pub use self::shape::Shape;
pub use self::site::{DEALLOC_VGPRS, Layout, Scalar, ScalarTarget, Site, Slot};
