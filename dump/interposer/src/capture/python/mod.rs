//! Reads the calling thread's Python stack, without the GIL.
//!
//! That is safe because the frames are this thread's own: they cannot change while it is in our
//! code, and each keeps its code object alive. Nothing is allocated in the interpreter, and no
//! reference count is touched.

mod calls;
mod layouts;
mod lines;
mod walk;

use std::ffi::{CStr, c_char, c_int};
use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;

use fatbin_recording::records::Frame;
use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::platform;
use crate::track::{FrameKey, StackKey};
#[cfg(unix)]
pub use calls::Call;
use layouts::{Layout, Position};
use lines::{Encoding, Lines};
use walk::{Careful, Direct, Walker};

/// A line table that is longer than twice this is known by its two ends.
const TABLE_END: usize = 512;
const KEPT_TABLES: usize = 1024;

/// The decoded line tables, by the identities of their code objects.
#[derive(Default)]
pub struct LineTables(HashMap<u64, Lines>);

/// A CPython whose layout we know.
pub struct Python {
    layout: &'static Layout,
    code_type: usize,
    string_type: usize,
    bytes_type: usize,
    tuple_type: usize,
    cell_type: usize,
    is_initialized: unsafe extern "C" fn() -> c_int,
    this_thread_state: unsafe extern "C" fn() -> usize,
    /// Whether the first stack, which is read without trust, had the layout that we expect.
    is_as_expected: OnceLock<bool>,
}

/// The interpreter has turned out not to be as its version promised.
pub struct UnusualBuild;

/// A frame of the calling thread. It is valid only until that thread returns to Python.
pub struct LiveFrame<'a> {
    code: usize,
    /// Of its instruction, in bytes.
    offset: c_int,
    first_line: c_int,
    file: Text<'a>,
    name: Text<'a>,
    line_table: &'a [u8],
}

/// A string's characters, which are code points of one, two or four bytes.
struct Text<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl Python {
    /// The interpreter of this process. `Ok(None)` if it has none, and an error, which is for the
    /// user, if it has one that we do not know.
    pub fn find() -> Result<Option<Self>, String> {
        type GetVersion = unsafe extern "C" fn() -> *const c_char;
        // SAFETY: The function has this type, needs no GIL, and gives a static C string.
        let version = unsafe {
            let Some(get_version) = function::<GetVersion>(c"Py_GetVersion") else {
                return Ok(None);
            };
            CStr::from_ptr(get_version()).to_string_lossy()
        };
        let known = layout_of(&version).and_then(Self::with_layout);
        known.map(Some).ok_or_else(|| {
            let short = version.split(['(', '|']).next().unwrap_or_default().trim();
            format!("no Python stacks are recorded: this build of Python ({short}) is not known")
        })
    }

    fn with_layout(layout: &'static Layout) -> Option<Self> {
        let symbol = platform::python_symbol;
        // SAFETY: The functions of these names have these types in every version that has a layout.
        unsafe {
            Some(Self {
                layout,
                code_type: symbol(c"PyCode_Type")?,
                string_type: symbol(c"PyUnicode_Type")?,
                bytes_type: symbol(c"PyBytes_Type")?,
                tuple_type: symbol(c"PyTuple_Type")?,
                cell_type: symbol(c"PyCell_Type")?,
                is_initialized: function(c"Py_IsInitialized")?,
                this_thread_state: function(c"PyGILState_GetThisThreadState")?,
                is_as_expected: OnceLock::new(),
            })
        }
    }

    /// What tells the calling thread's stack from others. `None` if it has no frames, or an odd one,
    /// such as one of a debugger's making.
    #[inline]
    pub fn stack_key(&self) -> Result<Option<StackKey>, UnusualBuild> {
        let Some(state) = self.checked_thread_state()? else { return Ok(None) };
        let mut hasher = FixedState::default().build_hasher();
        let walker = Walker::new(self, Direct);
        walker.prefetch(state);
        // PyTorch's layers call each other through the same few functions. So the address and the
        // identity of the last four frames' code are kept, and code that recurs is not hashed again.
        let mut recent = [(0, 0); 4];
        let depth = walker.walk(state, |frame| {
            let known = recent.iter().find(|(code, _)| *code == frame.code).copied();
            let (code, identity) = known.unwrap_or_else(|| (frame.code, frame.code_identity()));
            recent = [(code, identity), recent[0], recent[1], recent[2]];
            hasher.write_u64(identity);
            hasher.write_i32(frame.offset);
        });
        Ok(depth.filter(|&depth| depth > 0).map(|_| StackKey(hasher.finish())))
    }

    /// The frames of a thread whose stack has a key, innermost first.
    ///
    /// # Safety
    ///
    /// The frames must not be used once the thread has returned to Python.
    pub unsafe fn frames(&self) -> Vec<LiveFrame<'_>> {
        let mut frames = Vec::new();
        if let Ok(Some(state)) = self.checked_thread_state() {
            Walker::new(self, Direct).walk(state, |frame| frames.push(frame));
        }
        frames
    }

    /// The calling thread's state, once some stack has shown that the layout is right.
    #[inline]
    fn checked_thread_state(&self) -> Result<Option<usize>, UnusualBuild> {
        // SAFETY: Neither call needs the GIL. Once the interpreter ends, its states are freed.
        let state =
            unsafe { if (self.is_initialized)() == 0 { 0 } else { (self.this_thread_state)() } };
        if state == 0 {
            return Ok(None);
        }
        match self.is_as_expected.get().copied().or_else(|| self.check_layout(state)) {
            Some(true) => Ok(Some(state)),
            Some(false) => Err(UnusualBuild),
            None => Ok(None),
        }
    }

    /// Reads a stack without trust. `None` if it is empty, and so shows nothing.
    #[cold]
    fn check_layout(&self, state: usize) -> Option<bool> {
        match Walker::new(self, Careful).walk(state, drop) {
            Some(0) => None,
            depth => Some(*self.is_as_expected.get_or_init(|| depth.is_some())),
        }
    }

    /// Names a frame, which takes far longer than [`LiveFrame::key`].
    pub fn describe(&self, frame: &LiveFrame<'_>, tables: &mut LineTables) -> Frame {
        let encoding = match self.layout.position {
            Position::Index(_) => Encoding::Pairs,
            Position::Pointer { .. } => Encoding::Locations,
        };
        if tables.0.len() >= KEPT_TABLES {
            tables.0.clear();
        }
        let decode = || Lines::decode(frame.line_table, frame.first_line, encoding);
        let line = match frame.offset {
            // The function has not begun.
            ..0 => u32::try_from(frame.first_line).ok(),
            offset => tables.0.entry(frame.code_identity()).or_insert_with(decode).at(offset),
        };
        Frame::Python { file: frame.file.decode(), line, function: frame.name.decode() }
    }
}

/// A function of the interpreter.
///
/// # Safety
///
/// `F` must be its type.
pub unsafe fn function<F>(name: &CStr) -> Option<F> {
    let address = platform::python_symbol(name)?;
    // SAFETY: A function pointer has the size of an address.
    Some(unsafe { std::mem::transmute_copy(&address) })
}

/// The layout for a version as `Py_GetVersion` gives it, such as `3.12.3 (main, ...) [GCC ...]`.
fn layout_of(version: &str) -> Option<&'static Layout> {
    let mut numbers = version.strip_prefix("3.")?.split(['.', ' ']);
    let minor = numbers.next()?.parse().ok()?;
    // The structs still change between alphas and betas.
    let is_release = numbers.next()?.trim_end_matches('+').parse::<u32>().is_ok();
    let has_other_objects = version.contains("free-threading") || version.contains("PyPy");
    layouts::of(minor).filter(|_| is_release && !has_other_objects)
}

impl LiveFrame<'_> {
    /// Whether the name of its file, without the folder, can have this many characters.
    #[inline]
    pub fn may_have_name_of_length(&self, length: usize) -> bool {
        let mut from_end = self.file.bytes.rchunks(self.file.width).map(|character| character[0]);
        from_end.position(|character| character == b'/') == Some(length)
    }

    pub fn path(&self) -> String {
        self.file.decode()
    }

    pub fn key(&self) -> FrameKey {
        let identity = FixedState::default().hash_one((self.code_identity(), self.offset));
        FrameKey { address: self.code, identity }
    }

    /// A code object may be freed, and another made at its address. So keys cover what the frame's
    /// name and line follow from. Reading all of a long table would make each launch cost as much
    /// as its function is long, so its address, its length and its ends stand for it.
    #[inline]
    fn code_identity(&self) -> u64 {
        let mut hasher = FixedState::default().build_hasher();
        let mut table = self.line_table;
        if table.len() > 2 * TABLE_END {
            hasher.write_usize(self.code);
            hasher.write_usize(table.as_ptr() as usize);
            hasher.write_usize(table.len());
            hasher.write(&table[..TABLE_END]);
            table = &table[table.len() - TABLE_END..];
        }
        for bytes in [self.file.bytes, self.name.bytes, table] {
            hasher.write_u32(bytes.len() as u32);
            hasher.write(bytes);
        }
        hasher.write_u8(self.file.width as u8);
        hasher.write_u8(self.name.width as u8);
        hasher.write_i32(self.first_line);
        hasher.finish()
    }
}

impl Text<'_> {
    /// The end must be ASCII.
    #[inline]
    fn ends_with(&self, end: &str) -> bool {
        let last = self.bytes.rchunks(self.width).map(|character| character[0]);
        last.take(end.len()).eq(end.bytes().rev())
    }

    fn decode(&self) -> String {
        let character = |bytes: &[u8]| {
            let mut word = [0; 4];
            word[..bytes.len()].copy_from_slice(bytes);
            // A file name that is not UTF-8 has lone surrogates.
            char::from_u32(u32::from_le_bytes(word)).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        self.bytes.chunks(self.width).map(character).collect()
    }
}
