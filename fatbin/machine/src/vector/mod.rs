//! A word of each of a warp's lanes, held in the host's vector registers.
//!
//! The compiler vectorises a plain loop over the lanes only now and then, so the instructions that
//! kernels run most are written with these. Each kind of [`Unit`] gives the same bits.

mod arithmetic;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
mod words;

pub use arithmetic::Unit;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2, avx512::Avx512};
pub use {portable::Portable, words::Words};

const WIDTH: usize = 16;

/// What each kind of unit does in a way of its own, with the words of half a warp.
pub trait Basics: Copy + Send + Sync + 'static {
    fn load(words: [u32; WIDTH]) -> Self;
    fn store(self) -> [u32; WIDTH];
    fn from_bytes(bytes: &[u8; 4 * WIDTH]) -> Self;
    fn to_bytes(self) -> [u8; 4 * WIDTH];
    fn splat(word: u32) -> Self;
    /// The top bit of each word.
    fn signs(self) -> u32;
    fn is_zero(self) -> bool;
    /// For each index, that of 32 words which its low five bits name.
    fn gather(both: [Self; 2], indexes: Self) -> Self;
    /// Of 32 words, those at even places and those at odd ones.
    fn unzip(both: [Self; 2]) -> [Self; 2];
    /// Undoes that.
    fn zip(both: [Self; 2]) -> [Self; 2];

    /// `a * b + c` in singles, rounded down, if the CPU has an instruction for that.
    #[inline(always)]
    fn fused_down(_: [Self; 3]) -> Option<Self> {
        None
    }
}

/// Lets the compiler vectorise plain loops with AVX2, where the CPU has it. `work` must be `#[inline(always)]`.
#[inline(always)]
pub fn with_best_features<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if Avx2::is_available() {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
        fn inlined<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: The CPU has those features.
        return unsafe { inlined(work) };
    }
    work()
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    /// The results of every operation, on words that are the same for each kind.
    fn results<U: Unit>() -> Vec<(&'static str, [u32; WIDTH])> {
        let mut chance = fastrand::Rng::with_seed(1);
        let mut draw = || {
            let (one, another) = (chance.u32(..), chance.u32(..));
            let edges =
                [0, 1, 31, 32, 33, 1 << 31, u32::MAX, 0x7F80_0000, 0x3F80_0000, one, another];
            U::load([0; WIDTH].map(|_| edges[chance.usize(..edges.len())]))
        };
        let mut results = Vec::new();
        for round in 0..1000 {
            let (a, b, c) = (draw(), draw(), draw());
            let ([even, odd], [lower, upper]) = (U::unzip([a, b]), U::zip([a, b]));
            let one_or_none = U::load(std::array::from_fn(|lane| (lane == round % 17).into()));
            let moved = [
                ("from_bytes", U::from_bytes(&Portable::load(a.store()).to_bytes())),
                ("to_bytes", U::load(Portable::from_bytes(&a.to_bytes()).store())),
                ("signs", U::splat(a.signs())),
                ("is_zero", U::splat(one_or_none.is_zero().into())),
                ("gather", U::gather([a, b], c)),
                ("even", even),
                ("odd", odd),
                ("lower", lower),
                ("upper", upper),
            ];
            for (name, unit) in moved.into_iter().chain(arithmetic::each_operation(&mut draw)) {
                // Which NaN a float operation gives is never used.
                let is_any = |word| name.starts_with("float") && f32::from_bits(word).is_nan();
                results.push((name, unit.store().map(|it| if is_any(it) { u32::MAX } else { it })));
            }
        }
        results
    }

    #[test]
    fn the_cpus_units_give_the_bits_of_the_portable_one() {
        assert!(Avx2::is_available(), "this CPU cannot run the test");
        let kinds = [Some(results::<Avx2>()), Avx512::is_available().then(results::<Avx512>)];
        for own in kinds.into_iter().flatten() {
            for (own, portable) in own.into_iter().zip(results::<Portable>()) {
                assert_eq!(own, portable);
            }
        }
    }
}
