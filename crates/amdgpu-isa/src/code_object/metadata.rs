//! The note that tells a runtime how to call each kernel.

use rmpv::ValueRef;

use super::{Error, yaml};
use crate::Gpu;

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $(= $value:literal)?: $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant $(= $value)?,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As the note spells it.
            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            pub fn parse(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.keyword() == text)
            }
        }
    };
}

keywords! {
    /// An argument that the runtime supplies. Its value is its offset from the start of the hidden arguments, which is
    /// the first multiple of 8 after the explicit ones.
    Hidden {
        BlockCountX = 0: "hidden_block_count_x",
        BlockCountY = 4: "hidden_block_count_y",
        BlockCountZ = 8: "hidden_block_count_z",
        GroupSizeX = 12: "hidden_group_size_x",
        GroupSizeY = 14: "hidden_group_size_y",
        GroupSizeZ = 16: "hidden_group_size_z",
        RemainderX = 18: "hidden_remainder_x",
        RemainderY = 20: "hidden_remainder_y",
        RemainderZ = 22: "hidden_remainder_z",
        GlobalOffsetX = 40: "hidden_global_offset_x",
        GlobalOffsetY = 48: "hidden_global_offset_y",
        GlobalOffsetZ = 56: "hidden_global_offset_z",
        GridDims = 64: "hidden_grid_dims",
        PrintfBuffer = 72: "hidden_printf_buffer",
        HostcallBuffer = 80: "hidden_hostcall_buffer",
        MultigridSync = 88: "hidden_multigrid_sync_arg",
        Heap = 96: "hidden_heap_v1",
        DefaultQueue = 104: "hidden_default_queue",
        CompletionAction = 112: "hidden_completion_action",
        DynamicLdsSize = 120: "hidden_dynamic_lds_size",
        PrivateBase = 192: "hidden_private_base",
        SharedBase = 196: "hidden_shared_base",
        QueuePtr = 200: "hidden_queue_ptr",
    }
}

keywords! {
    /// Where a pointer argument points.
    AddressSpace {
        Generic: "generic",
        Global: "global",
        Region: "region",
        Local: "local",
        Constant: "constant",
        Private: "private",
    }
}

keywords! {
    /// What a kernel does with a buffer.
    Access {
        ReadOnly: "read_only",
        WriteOnly: "write_only",
        ReadWrite: "read_write",
    }
}

impl Hidden {
    /// The bytes that the hidden arguments take together.
    pub const BLOCK_SIZE: u32 = 256;

    pub fn offset(self) -> u32 {
        self as u32
    }

    pub fn size(self) -> u32 {
        use Hidden::*;
        match self {
            GroupSizeX | GroupSizeY | GroupSizeZ | RemainderX | RemainderY | RemainderZ | GridDims => 2,
            BlockCountX | BlockCountY | BlockCountZ | DynamicLdsSize | PrivateBase | SharedBase => 4,
            _ => 8,
        }
    }

    /// Its entry in the note, if the hidden arguments start at `block`.
    pub fn argument(self, block: u32) -> Argument {
        Argument::new(block + self.offset(), self.size(), ValueKind::Hidden(self))
    }
}

/// How the runtime fills an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueKind {
    #[default]
    ByValue,
    GlobalBuffer,
    /// The address of LDS that the launch allocates.
    DynamicSharedPointer,
    Sampler,
    Image,
    Pipe,
    Queue,
    Hidden(Hidden),
    /// Padding among the hidden arguments.
    HiddenNone,
}

impl ValueKind {
    /// As the note spells it.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::ByValue => "by_value",
            Self::GlobalBuffer => "global_buffer",
            Self::DynamicSharedPointer => "dynamic_shared_pointer",
            Self::Sampler => "sampler",
            Self::Image => "image",
            Self::Pipe => "pipe",
            Self::Queue => "queue",
            Self::Hidden(hidden) => hidden.keyword(),
            Self::HiddenNone => "hidden_none",
        }
    }

    /// Whether the caller passes it, as against the runtime.
    pub fn is_explicit(self) -> bool {
        !matches!(self, Self::Hidden(_) | Self::HiddenNone)
    }

    fn parse(text: &str) -> Option<Self> {
        use ValueKind::*;
        let plain = [ByValue, GlobalBuffer, DynamicSharedPointer, Sampler, Image, Pipe, Queue, HiddenNone];
        plain.into_iter().find(|known| known.keyword() == text).or_else(|| self::Hidden::parse(text).map(Hidden))
    }
}

/// One argument in the kernarg segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    pub offset: u32,
    pub size: u32,
    pub value_kind: ValueKind,
    pub name: Option<String>,
    /// As the source spells it.
    pub type_name: Option<String>,
    /// The same without typedefs, if that differs. ROCm's runtime refuses an argument with a key that it does not know,
    /// so these stand apart, under [`BASE_TYPES`].
    pub base_type: Option<String>,
    pub address_space: Option<AddressSpace>,
    /// What the source allows on an image or a pipe.
    pub access: Option<Access>,
    pub actual_access: Option<Access>,
    /// Of a dynamic shared pointer.
    pub pointee_align: Option<u32>,
    /// OpenCL's qualifiers.
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    pub is_pipe: bool,
}

impl Argument {
    pub fn new(offset: u32, size: u32, value_kind: ValueKind) -> Self {
        Self { offset, size, value_kind, ..Self::default() }
    }
}

/// One kernel's entry in the note. The fields bear the names of its keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: String,
    /// The descriptor's symbol: the name and `.kd`.
    pub symbol: String,
    pub args: Vec<Argument>,
    pub kernarg_segment_size: u32,
    pub kernarg_segment_align: u32,
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub wavefront_size: u32,
    pub max_flat_workgroup_size: u32,
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// With the hidden ones.
    pub sgpr_count: u32,
    /// With the AGPRs.
    pub vgpr_count: u32,
    /// On CDNA.
    pub agpr_count: Option<u32>,
    pub sgpr_spill_count: u32,
    pub vgpr_spill_count: u32,
    pub uses_dynamic_stack: bool,
    /// Every launch is of whole groups.
    pub uniform_work_group_size: bool,
    /// On RDNA.
    pub workgroup_processor_mode: Option<bool>,
    /// The most groups of a launch on each axis.
    pub max_num_workgroups: [Option<u32>; 3],
    pub language: Option<String>,
    pub language_version: Option<[u32; 2]>,
    pub workgroup_size_hint: Option<[u32; 3]>,
    pub vec_type_hint: Option<String>,
    /// The variable that the runtime fills in, so that a device can enqueue the kernel.
    pub device_enqueue_symbol: Option<String>,
}

/// A key of our own: for each kernel, a list of its arguments' base types.
const BASE_TYPES: &str = "planish.base_types";

/// The whole note.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// The triple and the target id.
    pub target: String,
    pub kernels: Vec<KernelMetadata>,
    /// The formats that `printf` calls refer to.
    pub printf: Vec<String>,
}

impl Metadata {
    /// A note with no kernels yet.
    pub fn new(gpu: Gpu) -> Self {
        Self { target: format!("amdgcn-amd-amdhsa--{gpu}"), ..Self::default() }
    }

    /// The note's description.
    pub fn to_msgpack(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(1024);
        rmpv::encode::write_value_ref(&mut bytes, &self.document()).expect("writing to a vector cannot fail");
        bytes
    }

    /// The lines between `.amdgpu_metadata` and `.end_amdgpu_metadata`.
    pub fn to_yaml(&self) -> String {
        yaml::document(&self.document())
    }

    /// Keys that have no field here are skipped.
    pub fn from_msgpack(mut bytes: &[u8]) -> Result<Self, Error> {
        let document = rmpv::decode::read_value_ref_with_max_depth(&mut bytes, 32);
        let document = document.map_err(|error| Error::Damaged(format!("the metadata is not MessagePack: {error}")))?;
        let map = Map(&document);
        let kernels = map.list("amdhsa.kernels").iter().map(|kernel| read_kernel(Map(kernel)));
        let mut kernels = kernels.collect::<Result<Vec<_>, _>>()?;
        for (kernel, types) in kernels.iter_mut().zip(map.list(BASE_TYPES)) {
            for (argument, name) in kernel.args.iter_mut().zip(types.as_array().into_iter().flatten()) {
                argument.base_type = string(name).filter(|name| !name.is_empty());
            }
        }
        Ok(Self {
            target: map.optional("amdhsa.target", string)?.unwrap_or_default(),
            kernels,
            printf: map.list("amdhsa.printf").iter().filter_map(string).collect(),
        })
    }

    /// Keys are in alphabetical order, as the assembler writes them.
    fn document(&self) -> ValueRef<'_> {
        let formats = self.printf.iter().map(|format| format.as_str().into());
        let has_typedefs = self.kernels.iter().flat_map(|kernel| &kernel.args).any(|it| it.base_type.is_some());
        map([
            ("amdhsa.kernels", Some(ValueRef::Array(self.kernels.iter().map(kernel).collect()))),
            ("amdhsa.printf", (!self.printf.is_empty()).then(|| ValueRef::Array(formats.collect()))),
            ("amdhsa.target", Some(self.target.as_str().into())),
            ("amdhsa.version", Some(ValueRef::Array(vec![1.into(), 2.into()]))),
            (BASE_TYPES, has_typedefs.then(|| ValueRef::Array(self.kernels.iter().map(base_types).collect()))),
        ])
    }
}

fn map<'a, const N: usize>(entries: [(&'static str, Option<ValueRef<'a>>); N]) -> ValueRef<'a> {
    let mut present = Vec::with_capacity(N);
    present.extend(entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    ValueRef::Map(present)
}

fn array<'a, const N: usize>(numbers: [u32; N]) -> ValueRef<'a> {
    ValueRef::Array(numbers.map(Into::into).into())
}

fn base_types(kernel: &KernelMetadata) -> ValueRef<'_> {
    let explicit = kernel.args.iter().take_while(|argument| argument.value_kind.is_explicit());
    ValueRef::Array(explicit.map(|argument| argument.base_type.as_deref().unwrap_or_default().into()).collect())
}

fn kernel(kernel: &KernelMetadata) -> ValueRef<'_> {
    let number = |value: u32| Some(value.into());
    map([
        (".agpr_count", kernel.agpr_count.map(Into::into)),
        (".args", Some(ValueRef::Array(kernel.args.iter().map(argument).collect()))),
        (".device_enqueue_symbol", kernel.device_enqueue_symbol.as_deref().map(Into::into)),
        (".group_segment_fixed_size", number(kernel.group_segment_fixed_size)),
        (".kernarg_segment_align", number(kernel.kernarg_segment_align)),
        (".kernarg_segment_size", number(kernel.kernarg_segment_size)),
        (".language", kernel.language.as_deref().map(Into::into)),
        (".language_version", kernel.language_version.map(array)),
        (".max_flat_workgroup_size", number(kernel.max_flat_workgroup_size)),
        (".max_num_workgroups_x", kernel.max_num_workgroups[0].map(Into::into)),
        (".max_num_workgroups_y", kernel.max_num_workgroups[1].map(Into::into)),
        (".max_num_workgroups_z", kernel.max_num_workgroups[2].map(Into::into)),
        (".name", Some(kernel.name.as_str().into())),
        (".private_segment_fixed_size", number(kernel.private_segment_fixed_size)),
        (".reqd_workgroup_size", kernel.reqd_workgroup_size.map(array)),
        (".sgpr_count", number(kernel.sgpr_count)),
        (".sgpr_spill_count", number(kernel.sgpr_spill_count)),
        (".symbol", Some(kernel.symbol.as_str().into())),
        (".uniform_work_group_size", kernel.uniform_work_group_size.then(|| 1.into())),
        (".uses_dynamic_stack", Some(ValueRef::Boolean(kernel.uses_dynamic_stack))),
        (".vec_type_hint", kernel.vec_type_hint.as_deref().map(Into::into)),
        (".vgpr_count", number(kernel.vgpr_count)),
        (".vgpr_spill_count", number(kernel.vgpr_spill_count)),
        (".wavefront_size", number(kernel.wavefront_size)),
        (".workgroup_processor_mode", kernel.workgroup_processor_mode.map(|mode| u32::from(mode).into())),
        (".workgroup_size_hint", kernel.workgroup_size_hint.map(array)),
    ])
}

fn argument(argument: &Argument) -> ValueRef<'_> {
    let if_set = |flag: bool| flag.then_some(ValueRef::Boolean(true));
    map([
        (".access", argument.access.map(|access| access.keyword().into())),
        (".actual_access", argument.actual_access.map(|access| access.keyword().into())),
        (".address_space", argument.address_space.map(|space| space.keyword().into())),
        (".is_const", if_set(argument.is_const)),
        (".is_pipe", if_set(argument.is_pipe)),
        (".is_restrict", if_set(argument.is_restrict)),
        (".is_volatile", if_set(argument.is_volatile)),
        (".name", argument.name.as_deref().map(Into::into)),
        (".offset", Some(argument.offset.into())),
        (".pointee_align", argument.pointee_align.map(Into::into)),
        (".size", Some(argument.size.into())),
        (".type_name", argument.type_name.as_deref().map(Into::into)),
        (".value_kind", Some(argument.value_kind.keyword().into())),
    ])
}

/// A value that should be a map. Anything else has no keys.
#[derive(Clone, Copy)]
struct Map<'a>(&'a ValueRef<'a>);

impl<'a> Map<'a> {
    fn get(self, key: &str) -> Option<&'a ValueRef<'a>> {
        let ValueRef::Map(entries) = self.0 else { return None };
        entries.iter().find(|(known, _)| text(known) == Some(key)).map(|(_, value)| value)
    }

    fn list(self, key: &str) -> &'a [ValueRef<'a>] {
        self.get(key).and_then(ValueRef::as_array).map_or(&[], Vec::as_slice)
    }

    fn optional<T>(self, key: &str, read: impl Fn(&ValueRef) -> Option<T>) -> Result<Option<T>, Error> {
        let invalid = || Error::Damaged(format!("the metadata has an invalid {key}"));
        self.get(key).map(|value| read(value).ok_or_else(invalid)).transpose()
    }

    fn required<T>(self, key: &str, read: impl Fn(&ValueRef) -> Option<T>) -> Result<T, Error> {
        self.optional(key, read)?.ok_or_else(|| Error::Damaged(format!("the metadata lacks a {key}")))
    }
}

fn text<'a>(value: &'a ValueRef) -> Option<&'a str> {
    if let ValueRef::String(text) = value { text.as_str() } else { None }
}

fn string(value: &ValueRef) -> Option<String> {
    if let ValueRef::String(text) = value { Some(String::from_utf8_lossy(text.as_bytes()).into()) } else { None }
}

fn number(value: &ValueRef) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

fn numbers<const N: usize>(value: &ValueRef) -> Option<[u32; N]> {
    value.as_array()?.iter().map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn flag(value: &ValueRef) -> Option<bool> {
    if let ValueRef::Boolean(flag) = value { Some(*flag) } else { Some(number(value)? != 0) }
}

fn read_kernel(map: Map) -> Result<KernelMetadata, Error> {
    Ok(KernelMetadata {
        name: map.required(".name", string)?,
        symbol: map.required(".symbol", string)?,
        args: map.list(".args").iter().map(|argument| read_argument(Map(argument))).collect::<Result<_, _>>()?,
        kernarg_segment_size: map.required(".kernarg_segment_size", number)?,
        kernarg_segment_align: map.required(".kernarg_segment_align", number)?,
        group_segment_fixed_size: map.required(".group_segment_fixed_size", number)?,
        private_segment_fixed_size: map.required(".private_segment_fixed_size", number)?,
        wavefront_size: map.required(".wavefront_size", number)?,
        max_flat_workgroup_size: map.required(".max_flat_workgroup_size", number)?,
        reqd_workgroup_size: map.optional(".reqd_workgroup_size", numbers)?,
        sgpr_count: map.required(".sgpr_count", number)?,
        vgpr_count: map.required(".vgpr_count", number)?,
        agpr_count: map.optional(".agpr_count", number)?,
        sgpr_spill_count: map.optional(".sgpr_spill_count", number)?.unwrap_or(0),
        vgpr_spill_count: map.optional(".vgpr_spill_count", number)?.unwrap_or(0),
        uses_dynamic_stack: map.optional(".uses_dynamic_stack", flag)?.unwrap_or(false),
        uniform_work_group_size: map.optional(".uniform_work_group_size", flag)?.unwrap_or(false),
        workgroup_processor_mode: map.optional(".workgroup_processor_mode", flag)?,
        max_num_workgroups: [
            map.optional(".max_num_workgroups_x", number)?,
            map.optional(".max_num_workgroups_y", number)?,
            map.optional(".max_num_workgroups_z", number)?,
        ],
        language: map.optional(".language", string)?,
        language_version: map.optional(".language_version", numbers)?,
        workgroup_size_hint: map.optional(".workgroup_size_hint", numbers)?,
        vec_type_hint: map.optional(".vec_type_hint", string)?,
        device_enqueue_symbol: map.optional(".device_enqueue_symbol", string)?,
    })
}

fn read_argument(map: Map) -> Result<Argument, Error> {
    Ok(Argument {
        offset: map.required(".offset", number)?,
        size: map.required(".size", number)?,
        value_kind: map.required(".value_kind", |value| ValueKind::parse(text(value)?))?,
        name: map.optional(".name", string)?,
        type_name: map.optional(".type_name", string)?,
        base_type: None,
        address_space: map.optional(".address_space", |value| AddressSpace::parse(text(value)?))?,
        actual_access: map.optional(".actual_access", |value| Access::parse(text(value)?))?,
        pointee_align: map.optional(".pointee_align", number)?,
        access: map.optional(".access", |value| Access::parse(text(value)?))?,
        is_const: map.optional(".is_const", flag)?.unwrap_or(false),
        is_restrict: map.optional(".is_restrict", flag)?.unwrap_or(false),
        is_volatile: map.optional(".is_volatile", flag)?.unwrap_or(false),
        is_pipe: map.optional(".is_pipe", flag)?.unwrap_or(false),
    })
}
