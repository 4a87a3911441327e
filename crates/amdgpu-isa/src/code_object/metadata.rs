//! The note that tells a runtime how to call each kernel.

use rmpv::ValueRef;

use super::{Error, yaml};
use crate::Gpu;
use crate::spelled::spelled;

spelled! {
    /// An argument that the runtime supplies. Its value is its offset from the start of the hidden arguments, which is
    /// the first multiple of 8 after the explicit ones.
    Hidden by keyword {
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

spelled! {
    /// Where a pointer argument points.
    AddressSpace by keyword {
        Generic: "generic",
        Global: "global",
        Region: "region",
        Local: "local",
        Constant: "constant",
        Private: "private",
    }
}

spelled! {
    /// What a kernel does with a buffer.
    Access by keyword {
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

/// Declares a struct that is a map in the note. A field's key is its name after a dot. Its row gives its [`Codec`], and
/// says when the key stands: it is `required`, `optional`, always written but `defaulted`, or written only `if_set`.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $presence:ident($($codec:expr)?),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl $name {
            fn read(map: Map) -> Result<Self, Error> {
                Ok(Self { $($field: record!(@read $presence, map, concat!(".", stringify!($field)) $(, $codec)?),)* })
            }

            fn write(&self) -> ValueRef<'_> {
                map([$((concat!(".", stringify!($field)), record!(@write $presence, self.$field $(, $codec)?)),)*])
            }
        }
    };
    (@read required, $map:expr, $key:expr, $codec:expr) => { $map.required($key, $codec.read)? };
    (@read optional, $map:expr, $key:expr, $codec:expr) => { $map.optional($key, $codec.read)? };
    (@read arguments, $map:expr, $key:expr) => { $map.records($key, Argument::read)? };
    (@read apart, $map:expr, $key:expr) => { None };
    (@read $defaulted:ident, $map:expr, $key:expr, $codec:expr) => { $map.optional($key, $codec.read)?.unwrap_or_default() };
    (@write optional, $value:expr, $codec:expr) => { $value.as_ref().map($codec.write) };
    (@write if_set, $value:expr, $codec:expr) => { $value.then(|| ($codec.write)(&true)) };
    (@write arguments, $value:expr) => { Some(ValueRef::Array($value.iter().map(Argument::write).collect())) };
    (@write apart, $value:expr) => { None };
    (@write $always:ident, $value:expr, $codec:expr) => { Some(($codec.write)(&$value)) };
}

record! {
    /// One argument in the kernarg segment.
    Argument {
        offset: u32 = required(NUMBER),
        size: u32 = required(NUMBER),
        value_kind: ValueKind = required(VALUE_KIND),
        name: Option<String> = optional(STRING),
        /// As the source spells it.
        type_name: Option<String> = optional(STRING),
        /// The same without typedefs, if that differs. ROCm's runtime refuses an argument with a key that it does not
        /// know, so these stand apart, under [`BASE_TYPES`].
        base_type: Option<String> = apart(),
        address_space: Option<AddressSpace> = optional(ADDRESS_SPACE),
        actual_access: Option<Access> = optional(ACCESS),
        /// Of a dynamic shared pointer.
        pointee_align: Option<u32> = optional(NUMBER),
        /// What the source allows on an image or a pipe.
        access: Option<Access> = optional(ACCESS),
        /// OpenCL's qualifiers.
        is_const: bool = if_set(FLAG),
        is_restrict: bool = if_set(FLAG),
        is_volatile: bool = if_set(FLAG),
        is_pipe: bool = if_set(FLAG),
    }
}

impl Argument {
    pub fn new(offset: u32, size: u32, value_kind: ValueKind) -> Self {
        Self { offset, size, value_kind, ..Self::default() }
    }
}

record! {
    /// One kernel's entry in the note.
    KernelMetadata {
        name: String = required(STRING),
        /// The descriptor's symbol: the name and `.kd`.
        symbol: String = required(STRING),
        args: Vec<Argument> = arguments(),
        kernarg_segment_size: u32 = required(NUMBER),
        kernarg_segment_align: u32 = required(NUMBER),
        group_segment_fixed_size: u32 = required(NUMBER),
        private_segment_fixed_size: u32 = required(NUMBER),
        wavefront_size: u32 = required(NUMBER),
        max_flat_workgroup_size: u32 = required(NUMBER),
        reqd_workgroup_size: Option<[u32; 3]> = optional(numbers()),
        /// With the hidden ones.
        sgpr_count: u32 = required(NUMBER),
        /// With the AGPRs.
        vgpr_count: u32 = required(NUMBER),
        /// On CDNA.
        agpr_count: Option<u32> = optional(NUMBER),
        sgpr_spill_count: u32 = defaulted(NUMBER),
        vgpr_spill_count: u32 = defaulted(NUMBER),
        uses_dynamic_stack: bool = defaulted(FLAG),
        /// Every launch is of whole groups.
        uniform_work_group_size: bool = if_set(BIT),
        /// On RDNA.
        workgroup_processor_mode: Option<bool> = optional(BIT),
        /// The most groups of a launch on each axis.
        max_num_workgroups_x: Option<u32> = optional(NUMBER),
        max_num_workgroups_y: Option<u32> = optional(NUMBER),
        max_num_workgroups_z: Option<u32> = optional(NUMBER),
        language: Option<String> = optional(STRING),
        language_version: Option<[u32; 2]> = optional(numbers()),
        workgroup_size_hint: Option<[u32; 3]> = optional(numbers()),
        vec_type_hint: Option<String> = optional(STRING),
        /// The variable that the runtime fills in, so that a device can enqueue the kernel.
        device_enqueue_symbol: Option<String> = optional(STRING),
    }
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
        let mut kernels = map.records("amdhsa.kernels", KernelMetadata::read)?;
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

    fn document(&self) -> ValueRef<'_> {
        let formats = self.printf.iter().map(|format| format.as_str().into());
        let has_typedefs = self.kernels.iter().flat_map(|kernel| &kernel.args).any(|it| it.base_type.is_some());
        map([
            ("amdhsa.kernels", Some(ValueRef::Array(self.kernels.iter().map(KernelMetadata::write).collect()))),
            ("amdhsa.printf", (!self.printf.is_empty()).then(|| ValueRef::Array(formats.collect()))),
            ("amdhsa.target", Some(self.target.as_str().into())),
            ("amdhsa.version", Some(ValueRef::Array(vec![1.into(), 2.into()]))),
            (BASE_TYPES, has_typedefs.then(|| ValueRef::Array(self.kernels.iter().map(base_types).collect()))),
        ])
    }
}

/// Keys are in alphabetical order, as the assembler writes them.
fn map<'a, const N: usize>(entries: [(&'static str, Option<ValueRef<'a>>); N]) -> ValueRef<'a> {
    let mut present = Vec::with_capacity(N);
    present.extend(entries.into_iter().filter_map(|(key, value)| Some((key, value?))));
    present.sort_unstable_by_key(|&(key, _)| key);
    ValueRef::Map(present.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn base_types(kernel: &KernelMetadata) -> ValueRef<'_> {
    let explicit = kernel.args.iter().take_while(|argument| argument.value_kind.is_explicit());
    ValueRef::Array(explicit.map(|argument| argument.base_type.as_deref().unwrap_or_default().into()).collect())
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

    fn records<T>(self, key: &str, read: fn(Map) -> Result<T, Error>) -> Result<Vec<T>, Error> {
        self.list(key).iter().map(Map).map(read).collect()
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

fn flag(value: &ValueRef) -> Option<bool> {
    if let ValueRef::Boolean(flag) = value { Some(*flag) } else { Some(number(value)? != 0) }
}

/// How the note holds a value.
struct Codec<T> {
    read: fn(&ValueRef) -> Option<T>,
    write: fn(&T) -> ValueRef<'_>,
}

const STRING: Codec<String> = Codec { read: string, write: |text| text.as_str().into() };
const NUMBER: Codec<u32> = Codec { read: number, write: |&number| number.into() };
const FLAG: Codec<bool> = Codec { read: flag, write: |&flag| ValueRef::Boolean(flag) };
const BIT: Codec<bool> = Codec { read: flag, write: |&flag| u32::from(flag).into() };
const VALUE_KIND: Codec<ValueKind> = Codec { read: |it| ValueKind::parse(text(it)?), write: |it| it.keyword().into() };
const ACCESS: Codec<Access> = Codec { read: |it| Access::parse(text(it)?), write: |it| it.keyword().into() };
const ADDRESS_SPACE: Codec<AddressSpace> =
    Codec { read: |it| AddressSpace::parse(text(it)?), write: |it| it.keyword().into() };

fn numbers<const N: usize>() -> Codec<[u32; N]> {
    Codec {
        read: |value| value.as_array()?.iter().map(number).collect::<Option<Vec<_>>>()?.try_into().ok(),
        write: |numbers| ValueRef::Array(numbers.map(Into::into).into()),
    }
}
