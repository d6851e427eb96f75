//! The System V convention on x86-64. The site's number is in `r11`.

use std::arch::naked_asm;

use super::{Cursor, THUNK_COUNT};

pub const THUNK_SIZE: usize = 11;

/// The body of an export.
macro_rules! jump_through_slot {
    ($slots:path, $index:literal) => {
        std::arch::naked_asm!(
            "mov r11d, {index}",
            "jmp [rip + {slots} + 8 * {index}]",
            slots = sym $slots,
            index = const $index,
        )
    };
}

#[repr(C)]
pub struct Frame {
    /// `xmm0` to `xmm7`. The first two also take results.
    floats: [[u64; 2]; 8],
    pub integers: [usize; 6],
    pub stack: *const usize,
    pub site: usize,
    /// `rax` and `rdx`. On entry, `rax` counts a variadic call's floats.
    pub results: [usize; 2],
}

#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        ".cfi_startproc",
        "push rbp", ".cfi_def_cfa_offset 16", ".cfi_offset rbp, -16",
        "mov rbp, rsp", ".cfi_def_cfa_register rbp",
        "sub rsp, 208",
        ".irp n, 0,1,2,3,4,5,6,7", r"movups [rsp + 16 * \n], xmm\n", ".endr",
        "mov [rsp + 128], rdi", "mov [rsp + 136], rsi", "mov [rsp + 144], rdx",
        "mov [rsp + 152], rcx", "mov [rsp + 160], r8", "mov [rsp + 168], r9",
        "lea rdi, [rbp + 16]", "mov [rsp + 176], rdi",
        "mov [rsp + 184], r11", "mov [rsp + 192], rax",
        "mov rdi, rsp",
        "call {handle}",
        "movups xmm0, [rsp]", "movups xmm1, [rsp + 16]",
        "mov rax, [rsp + 192]", "mov rdx, [rsp + 200]",
        "leave", ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
        handle = sym crate::dispatch::handle,
    )
}

/// Calls `target` with the frame's registers and `words` of its stack, and keeps the results.
#[unsafe(naked)]
pub unsafe extern "C" fn invoke(frame: *mut Frame, target: usize, words: usize) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rdi",
        "mov r10, rdi",
        "mov r11, rsi",
        "mov rcx, rdx",
        "shl rdx, 3",
        "sub rsp, rdx",
        "and rsp, -16",
        "mov rsi, [r10 + 176]",
        "mov rdi, rsp",
        "rep movsq",
        ".irp n, 0,1,2,3,4,5,6,7",
        r"movups xmm\n, [r10 + 16 * \n]",
        ".endr",
        "mov rdi, [r10 + 128]",
        "mov rsi, [r10 + 136]",
        "mov rdx, [r10 + 144]",
        "mov rcx, [r10 + 152]",
        "mov r8, [r10 + 160]",
        "mov r9, [r10 + 168]",
        "mov rax, [r10 + 192]",
        "call r11",
        "mov r10, [rbp - 8]",
        "movups [r10], xmm0",
        "movups [r10 + 16], xmm1",
        "mov [r10 + 192], rax",
        "mov [r10 + 200], rdx",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Stubs of [`THUNK_SIZE`] bytes, for the sites after the exports.
#[unsafe(naked)]
pub unsafe extern "C" fn thunks() {
    naked_asm!(
        ".set .Lsite, {first}",
        ".rept {count}",
        // `mov r11d, site` and `jmp enter`, as bytes, so that neither can get a shorter form.
        ".byte 0x41, 0xBB", ".long .Lsite", ".byte 0xE9", ".long {enter} - . - 4",
        ".set .Lsite, .Lsite + 1",
        ".endr",
        first = const crate::exports::COUNT,
        count = const THUNK_COUNT,
        enter = sym enter,
    )
}

impl Cursor<'_> {
    pub fn float(&mut self) -> f32 {
        self.floats += 1;
        self.frame.floats.get(self.floats - 1).map_or(0.0, |bits| f32::from_bits(bits[0] as u32))
    }

    /// The words of a struct of integers that is passed by value.
    ///
    /// # Safety
    ///
    /// The call must have such an argument next.
    pub unsafe fn structure(&mut self, size: usize) -> Vec<usize> {
        let words = size.div_ceil(8);
        // SAFETY: Up to two words go where integers do, and more go on the stack.
        unsafe {
            if words <= 2 {
                return (0..words).map(|_| self.integer()).collect();
            }
            self.stack += words;
            std::slice::from_raw_parts(self.frame.stack.add(self.stack - words), words).to_vec()
        }
    }
}
