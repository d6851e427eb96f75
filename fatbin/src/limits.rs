//! Bounds on input, each well above what real files need. Input past one is refused with
//! [`ErrorKind::Limit`](crate::ErrorKind::Limit) and the limit's name.

/// The most bytes that one entry may unpack to. The largest real one has 134 MB.
pub const MAX_UNPACKED_SIZE: u64 = 2 << 30;

/// The most archives that may lie inside one another.
pub const MAX_ARCHIVE_DEPTH: usize = 8;

/// The longest name of a kernel, variable, section or member. The longest real one has 2,301 bytes.
pub const MAX_NAME_LENGTH: usize = 64 << 10;

/// The most bytes of parameters in a kernel. A cubin has 16 bits for them; CUDA allows 32,764.
pub const MAX_PARAM_SIZE: u32 = 0xFFFF;

/// The most parameters in a kernel. A cubin has 16 bits for them.
pub const MAX_PARAM_COUNT: usize = 0x10000;

/// The deepest that types may lie inside one another.
pub const MAX_TYPE_DEPTH: usize = 64;

/// The most bytes that `fatbin-inspect` unpacks for one member of a wheel or zip.
pub const MAX_MEMBER_SIZE: u64 = 16 << 30;
