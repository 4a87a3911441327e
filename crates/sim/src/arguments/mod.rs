//! The kernel's argument segment, laid out as its metadata says.

mod convert;

use planish_amdgpu_isa::code_object::{self, Hidden, KernelMetadata, ValueKind};

use crate::launch::Declared;
use crate::memory::{Junk, PRIVATE_BASE, SHARED_BASE};
use crate::{Argument, Launch};

const MAX_BYTES: u32 = 1 << 20;
const OUTSIDE: &str = "the metadata puts an argument outside its segment";

/// The addresses of what the runtime provides.
#[derive(Clone, Copy)]
pub struct Runtime {
    pub queue: u64,
    pub host_buffer: u64,
}

/// `buffers` are addresses. Padding is junk. Also gives the doubts about the arguments.
pub fn segment(
    metadata: &KernelMetadata,
    launch: &Launch,
    buffers: &[u64],
    runtime: Runtime,
) -> Result<(Vec<u8>, Vec<String>), String> {
    let explicit: Vec<_> = metadata.args.iter().filter(|parameter| parameter.value_kind.is_explicit()).collect();
    let (size, taken, given) = (metadata.kernarg_segment_size, explicit.len(), launch.arguments.len());
    if taken != given {
        return Err(format!("the kernel takes {taken} arguments, and the launch gives {given}"));
    } else if size > MAX_BYTES {
        return Err(format!("the kernel takes {size} bytes of arguments, and {MAX_BYTES} is the most"));
    }
    // Compilers merge the loads of arguments, and may round the last one up.
    let mut segment = Junk::default().bytes(size.next_multiple_of(64) as usize);
    let mut put = |parameter: &code_object::Argument, bytes: &[u8]| {
        let place = segment[..size as usize].get_mut(parameter.offset as usize..);
        let place = place.and_then(|rest| rest.get_mut(..bytes.len()));
        place.map(|place| place.copy_from_slice(bytes)).ok_or(OUTSIDE)
    };
    let mut doubts = Vec::new();
    for (index, (parameter, argument)) in explicit.into_iter().zip(&launch.arguments).enumerate() {
        if parameter.size > size {
            return Err(OUTSIDE.into());
        }
        let named = |message| format!("args[{index}] {message}");
        let (bytes, doubt) = value(argument, parameter, buffers).map_err(named)?;
        put(parameter, &bytes)?;
        doubts.extend(doubt.map(named));
    }
    for parameter in &metadata.args {
        if let ValueKind::Hidden(hidden) = parameter.value_kind {
            put(parameter, &hidden_value(hidden, launch, runtime).to_le_bytes()[..parameter.size.min(8) as usize])?;
        }
    }
    Ok((segment, doubts))
}

/// The bytes of one argument, and any doubt about it. A message goes on from the argument's name.
fn value(
    argument: &Argument,
    parameter: &code_object::Argument,
    buffers: &[u64],
) -> Result<(Vec<u8>, Option<String>), String> {
    let size = parameter.size as usize;
    let declared = match parameter.base_type.as_deref().or(parameter.type_name.as_deref()).map(Declared::parse) {
        Some(Declared::Number(ty)) if ty.size() != size => Declared::Unknown,
        declared => declared.unwrap_or(Declared::Unknown),
    };
    let bytes = match *argument {
        Argument::Integer(number) => convert::integer(number, declared, size)?,
        Argument::Float(number) => convert::float(number, declared, size)?,
        Argument::Typed(ty, bits) => convert::typed(ty, bits, declared, size)?,
        _ => laid_out(argument, buffers)?.0,
    };
    let doubt =
        if let Argument::Array { element, .. } = *argument { convert::check_array(element, declared)? } else { None };
    match bytes.len() == size {
        true => Ok((bytes, doubt)),
        false => Err(format!("has {} bytes, and the kernel takes {size} there", bytes.len())),
    }
}

/// The bytes of an argument whose size does not depend on its parameter, and their alignment. Padding is zero.
fn laid_out(argument: &Argument, buffers: &[u64]) -> Result<(Vec<u8>, usize), String> {
    let pointer = |buffer: usize, offset| match buffers.get(buffer) {
        Some(start) => Ok((start.wrapping_add(offset).to_le_bytes().into(), 8)),
        None => Err(format!("is buffer {buffer}, and there are {}", buffers.len())),
    };
    match *argument {
        Argument::Buffer(buffer) => pointer(buffer, 0),
        Argument::Array { buffer, offset, .. } => pointer(buffer, offset),
        Argument::Null => Ok((vec![0; 8], 8)),
        Argument::Typed(ty, bits) => Ok((bits.to_le_bytes().into_iter().take(ty.size()).collect(), ty.size().max(1))),
        Argument::Bytes(ref bytes) => Ok((bytes.clone(), 1)),
        Argument::Integer(_) | Argument::Float(_) => Err("has a field that is a number of no type".into()),
        Argument::Struct(ref fields) => {
            let (mut bytes, mut alignment) = (Vec::new(), 1);
            for field in fields {
                let (value, align) = laid_out(field, buffers)?;
                bytes.resize(bytes.len().next_multiple_of(align), 0);
                bytes.extend(value);
                alignment = alignment.max(align);
            }
            bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            Ok((bytes, alignment))
        }
    }
}

/// Offsets and remainders are zero, and the runtime's other services, such as the heap, are null.
fn hidden_value(hidden: Hidden, launch: &Launch, runtime: Runtime) -> u64 {
    match hidden {
        Hidden::BlockCountX => launch.groups[0].into(),
        Hidden::BlockCountY => launch.groups[1].into(),
        Hidden::BlockCountZ => launch.groups[2].into(),
        Hidden::GroupSizeX => launch.group_size[0].into(),
        Hidden::GroupSizeY => launch.group_size[1].into(),
        Hidden::GroupSizeZ => launch.group_size[2].into(),
        Hidden::GridDims => launch.dimensions().into(),
        Hidden::DynamicLdsSize => launch.dynamic_lds.into(),
        Hidden::PrivateBase => PRIVATE_BASE >> 32,
        Hidden::SharedBase => SHARED_BASE >> 32,
        Hidden::QueuePtr => runtime.queue,
        Hidden::HostcallBuffer => runtime.host_buffer,
        _ => 0,
    }
}
