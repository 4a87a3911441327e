//! What OpenCL's front end says of a kernel, for its runtime.

use crate::Type;

/// Each list has an entry for each parameter, or is cut short.
#[derive(Clone, Debug, Default)]
pub struct OpenCl {
    /// `!kernel_arg_name`
    pub names: Vec<Box<str>>,
    /// `!kernel_arg_type`
    pub types: Vec<Box<str>>,
    /// `!kernel_arg_base_type`: the same without typedefs.
    pub base_types: Vec<Box<str>>,
    /// `!kernel_arg_type_qual`, such as `restrict const`.
    pub qualifiers: Vec<Box<str>>,
    /// `!kernel_arg_access_qual`, such as `read_only`.
    pub accesses: Vec<Box<str>>,
    /// `!work_group_size_hint`
    pub group_size_hint: Option<[u32; 3]>,
    /// `!vec_type_hint`: a type, and whether it is signed.
    pub vector_type_hint: Option<(Type, bool)>,
}
