//! What OpenCL's runtime must know of a kernel beyond the types of its parameters.

use planish_amdgpu_isa::code_object::{Access, Argument, KernelMetadata, ValueKind};
use planish_ir::{Kind, OpenCl, Type};
use planish_object::Object;

use crate::subtarget::Subtarget;

pub fn describe(&Subtarget { module, symbol, prototype, .. }: &Subtarget, entry: &mut KernelMetadata) {
    entry.language_version = module.opencl_version;
    entry.language = module.opencl_version.map(|_| "OpenCL C".into());
    entry.device_enqueue_symbol = match module.symbols[symbol].associated.get() {
        Some(&handle) => Some(String::from_utf8_lossy(&Object::name_of(module, handle)).into()),
        None => module.attributes[prototype.attributes].get("runtime-handle").map(Into::into),
    };
    let Some(opencl) = prototype.opencl.get() else { return };
    entry.workgroup_size_hint = opencl.group_size_hint;
    entry.vec_type_hint = opencl.vector_type_hint.map(|(ty, is_signed)| type_name(ty, is_signed));
    for (index, argument) in entry.args[..prototype.params.len()].iter_mut().enumerate() {
        describe_argument(opencl, index, argument);
    }
}

fn describe_argument<'a>(opencl: &'a OpenCl, index: usize, argument: &mut Argument) {
    let text = |list: &'a [Box<str>]| list.get(index).map(|text| &**text).filter(|text| !text.is_empty());
    let has = |qualifier| text(&opencl.qualifiers).is_some_and(|all| all.split(' ').any(|word| word == qualifier));
    argument.name = text(&opencl.names).map(Into::into).or(argument.name.take());
    argument.type_name = text(&opencl.types).map(Into::into).or(argument.type_name.take());
    // clang spells the base type of `float4` as `float __attribute__((ext_vector_type(4)))`.
    argument.base_type = text(&opencl.base_types)
        .map(|name| name.replace(" __attribute__((ext_vector_type(", "").replace(")))", ""))
        .filter(|name| Some(name) != argument.type_name.as_ref());
    argument.access = text(&opencl.accesses).and_then(Access::parse);
    [argument.is_const, argument.is_restrict, argument.is_volatile, argument.is_pipe] =
        ["const", "restrict", "volatile", "pipe"].map(has);
    argument.value_kind = match text(&opencl.base_types).unwrap_or_default() {
        _ if argument.is_pipe => ValueKind::Pipe,
        "sampler_t" => ValueKind::Sampler,
        "queue_t" => ValueKind::Queue,
        name if is_image(name) => ValueKind::Image,
        _ => return,
    };
    // The runtime passes an object of its own, and no buffer.
    argument.address_space = None;
}

fn is_image(name: &str) -> bool {
    const SHAPES: &str = "1d 1d_array 1d_buffer 2d 2d_array 2d_array_depth 2d_array_msaa 2d_array_msaa_depth 2d_depth \
        2d_msaa 2d_msaa_depth 3d";
    let shape = name.strip_prefix("image").and_then(|rest| rest.strip_suffix("_t"));
    shape.is_some_and(|shape| SHAPES.split(' ').any(|known| known == shape))
}

/// As OpenCL C spells it, such as `uint4`.
fn type_name(ty: Type, is_signed: bool) -> String {
    let sign = if ty.kind() == Kind::Int && !is_signed { "u" } else { "" };
    let lanes = if ty.is_vector() { ty.lanes().to_string() } else { String::new() };
    let element = match ty.kind() {
        Kind::Half => "half",
        Kind::Float => "float",
        Kind::Double => "double",
        Kind::Int => match ty.element_bits() {
            8 => "char",
            16 => "short",
            32 => "int",
            64 => "long",
            bits => return format!("{sign}i{bits}{lanes}"),
        },
        _ => "unknown",
    };
    format!("{sign}{element}{lanes}")
}
