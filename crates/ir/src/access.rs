//! What is known of one memory access or fence, packed into a word.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

impl Ordering {
    const ALL: [Ordering; 7] = {
        use Ordering::*;
        [NotAtomic, Unordered, Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent]
    };

    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcquireRelease | Ordering::SequentiallyConsistent)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcquireRelease | Ordering::SequentiallyConsistent)
    }
}

/// Who an atomic synchronises with, widest first. The `-one-as` scopes read as the plain ones, which is safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    System,
    Agent,
    Workgroup,
    Wavefront,
    SingleThread,
}

impl Scope {
    const ALL: [Scope; 5] = [Scope::System, Scope::Agent, Scope::Workgroup, Scope::Wavefront, Scope::SingleThread];
}

/// The most dangerous array in a stack object, for a function with a stack protector. An array is large if it has
/// `stack-protector-buffer-size` bytes or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayKind {
    None,
    Small,
    Large,
    /// A large array of bytes, or what `alloca` gives for a large or unknown count.
    Buffer,
}

bitflags::bitflags! {
    /// Flags, with the alignment, orderings and scope in the bits below them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u32 {
        /// An `alloca` that may be reached other than by a load or store within its bounds. The stack protector sets it.
        const ADDRESS_TAKEN = 1 << 15;
        const VOLATILE = 1 << 16;
        /// A `cmpxchg` that may fail for no reason.
        const WEAK = 1 << 17;
        const NONTEMPORAL = 1 << 18;
        /// Nothing writes the memory while the function runs: `!invariant.load`.
        const INVARIANT = 1 << 19;
        /// `!amdgpu.no.fine.grained.memory`
        const NO_FINE_GRAINED_MEMORY = 1 << 20;
        /// `!amdgpu.no.remote.memory`
        const NO_REMOTE_MEMORY = 1 << 21;
        /// `!amdgpu.ignore.denormal.mode`
        const IGNORE_DENORMAL_MODE = 1 << 22;
        /// A generic pointer that `!noalias.addrspace` keeps out of the stack's address space.
        const NOT_STACK = 1 << 23;
        /// A fence that orders only LDS: the `amdgpu-synchronize-as` tag `local`.
        const LOCAL_ONLY = 1 << 24;
        /// Nothing has written the memory since the kernel started: `!amdgpu.noclobber`.
        const NO_CLOBBER = 1 << 25;
        /// A stack object that an expansion made. It is part of the fixed frame, in whichever block it stands.
        const TEMPORARY = 1 << 26;
        const _ = !0;
    }
}

/// A field's shift and width.
type Field = (u32, u32);
const ALIGN_LOG2: Field = (0, 6);
const ORDERING: Field = (6, 3);
const FAILURE_ORDERING: Field = (9, 3);
const SCOPE: Field = (12, 3);
const ARRAY_KIND: Field = (30, 2);

impl Access {
    fn field(self, (shift, width): Field) -> usize {
        (self.bits() >> shift & ((1 << width) - 1)) as usize
    }

    fn with_field(self, (shift, width): Field, value: u32) -> Access {
        Access::from_bits_retain(self.bits() & !(((1 << width) - 1) << shift) | value << shift)
    }

    pub fn align(self) -> u64 {
        1 << self.field(ALIGN_LOG2)
    }

    pub fn with_align(self, bytes: u64) -> Access {
        self.with_field(ALIGN_LOG2, bytes.trailing_zeros())
    }

    /// The same access, `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Access {
        self.with_align(self.align() | offset)
    }

    pub fn ordering(self) -> Ordering {
        Ordering::ALL[self.field(ORDERING)]
    }

    pub fn with_ordering(self, ordering: Ordering) -> Access {
        self.with_field(ORDERING, ordering as u32)
    }

    pub fn failure_ordering(self) -> Ordering {
        Ordering::ALL[self.field(FAILURE_ORDERING)]
    }

    pub fn with_failure_ordering(self, ordering: Ordering) -> Access {
        self.with_field(FAILURE_ORDERING, ordering as u32)
    }

    pub fn scope(self) -> Scope {
        Scope::ALL[self.field(SCOPE)]
    }

    pub fn with_scope(self, scope: Scope) -> Access {
        self.with_field(SCOPE, scope as u32)
    }

    pub fn array_kind(self) -> ArrayKind {
        [ArrayKind::None, ArrayKind::Small, ArrayKind::Large, ArrayKind::Buffer][self.field(ARRAY_KIND)]
    }

    pub fn with_array_kind(self, kind: ArrayKind) -> Access {
        self.with_field(ARRAY_KIND, kind as u32)
    }

    pub fn is_atomic(self) -> bool {
        self.field(ORDERING) != 0
    }

    /// Neither atomic nor volatile, so it may be merged, split or dropped.
    pub fn is_simple(self) -> bool {
        !self.is_atomic() && !self.contains(Access::VOLATILE)
    }
}
