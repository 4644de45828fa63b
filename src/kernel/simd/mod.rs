//! The SIMD layer: the few operations that the tile loops need, once for each instruction set.
//!
//! An instruction set is a zero-sized token that only its `detect` can make, so holding one proves
//! that the CPU has the instructions. Loops are written against these traits and inlined into
//! [`Token::enter`], which is where the compiler may use those instructions.

/// Declares a token for a list of CPU features.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! token {
    ($(#[$doc:meta])* $name:ident: $lanes:ident, $detected:ident!($($feature:tt),+) $(, span $span:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(std::arch::$detected!($feature))&&+).then_some(Self(()))
            }
        }

        impl super::Token for $name {
            type Simd = $lanes;
            $(const SPAN: usize = $span;)?

            #[inline(always)]
            fn simd(self) -> $lanes {
                $lanes(())
            }

            #[inline(always)]
            fn enter<R>(self, work: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])+
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: the token exists, so `detect` found these features.
                unsafe { enabled(work) }
            }
        }
    };
}

/// Implements a token's methods. Their bodies may use its intrinsics, and the `unsafe` ones their pointers.
macro_rules! operations {
    () => {};
    (fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty $body:block $($rest:tt)*) => {
        operations!(@method [] $name($($arg: $type),*) $result $body);
        operations!($($rest)*);
    };
    (unsafe fn $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block $($rest:tt)*) => {
        operations!(@method [unsafe] $name($($arg: $type),*) ($($result)?) $body);
        operations!($($rest)*);
    };
    (@method [$($qualifier:tt)?] $name:ident($($arg:ident: $type:ty),*) $result:ty $body:block) => {
        #[inline(always)]
        #[allow(unused_unsafe, unused_parens)]
        $($qualifier)? fn $name(self, $($arg: $type),*) -> $result {
            // SAFETY: `self` proves that the CPU has the instructions; the caller vouches for any pointer.
            unsafe { $body }
        }
    };
}

/// Implements [`Simd::pin`] and [`Simd::pin_int`] for a class of registers.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! pins {
    ($feature:literal, $class:ident, $text:literal: $($name:ident($type:ty)),+) => {$(
        operations! {
            fn $name(a: $type) -> $type {
                #[inline]
                #[target_feature(enable = $feature)]
                fn pinned(mut a: $type) -> $type {
                    // SAFETY: the assembly is empty.
                    unsafe { std::arch::asm!($text, inout($class) a, options(nomem, nostack, preserves_flags)) };
                    a
                }
                pinned(a)
            }
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2;
#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
pub(super) mod portable;

mod exp;
mod transpose;

pub(super) use self::exp::exp2;
pub(super) use self::transpose::transposed;

/// The most vectors across one panel of weights, on any instruction set.
pub(super) const MAX_VECTORS: usize = 4;

/// The most lanes in a vector, on any instruction set.
pub(super) const MAX_LANES: usize = 16;

/// The float vector of a token's instruction set.
pub(super) type Floats<T> = <<T as Token>::Simd as Simd>::F;
/// The integer vector of a token's instruction set.
pub(super) type Ints<T> = <<T as Token>::Simd as Simd>::I;

/// Proof that the CPU has some instructions.
pub(crate) trait Token: Copy + Send + Sync + 'static {
    /// The basic instruction set that these extend.
    type Simd: Simd;
    /// Rows of X in one multiply-add: 2 for Arm's matrix instructions, whose four lanes are two
    /// rows by two outputs.
    const SPAN: usize = 1;

    fn simd(self) -> Self::Simd;

    /// Runs `work`, which must be `#[inline(always)]`, with the instructions enabled.
    fn enter<R>(self, work: impl FnOnce() -> R) -> R;
}

/// Vectors of 32-bit lanes. Pointers need no alignment, and must be valid for what is read or written.
pub(crate) trait Simd: Token<Simd = Self> {
    /// Floats.
    type F: Copy;
    /// Integers: one i32 or four bytes in each lane.
    type I: Copy;

    const LANES: usize;
    /// Vectors across one panel of weights.
    const VECTORS: usize;
    /// Outputs in a panel.
    const PANEL: usize = Self::LANES * Self::VECTORS;
    /// Rows of the tallest float tile. Its sums, one row of weights and one input fill the registers.
    const ROWS: usize;
    /// Whether [`Self::mul_add`] is one instruction.
    const FUSED: bool = true;

    fn splat(self, value: f32) -> Self::F;
    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    fn div(self, a: Self::F, b: Self::F) -> Self::F;
    /// `a * b + sum`.
    fn mul_add(self, a: Self::F, b: Self::F, sum: Self::F) -> Self::F;
    fn abs(self, a: Self::F) -> Self::F;
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    fn largest_lane(self, a: Self::F) -> f32;
    fn sum_of_lanes(self, a: Self::F) -> f32;
    /// The float whose biased exponent is the low eight bits of `a`, if the ninth is clear.
    fn low_bits_as_exponent(self, a: Self::F) -> Self::F;
    /// Within each quad of lanes, `a₀ b₀ a₁ b₁` and `a₂ b₂ a₃ b₃`.
    fn interleave(self, a: Self::F, b: Self::F) -> [Self::F; 2];
    /// The even quads of `a` and then of `b`, and their odd quads.
    #[inline(always)]
    fn deal_quads(self, a: Self::F, b: Self::F) -> [Self::F; 2] {
        [a, b]
    }
    /// To the nearest integer, ties to even.
    fn round(self, a: Self::F) -> Self::I;

    fn splat_int(self, value: i32) -> Self::I;
    fn add_int(self, a: Self::I, b: Self::I) -> Self::I;
    fn sum_of_ints(self, a: Self::I) -> i32;
    /// The low and the high 16 bits of every lane, each at the top of a lane of zeros.
    fn halves(self, a: Self::I) -> [Self::I; 2];
    /// The low and the high four bits of every byte.
    fn nibbles(self, a: Self::I) -> [Self::I; 2];

    /// The same value, but it must be in a register by now. This keeps the compiler from reordering
    /// a tile's loop, which leaves no register spare and would spill its sums.
    fn pin(self, a: Self::F) -> Self::F;
    fn pin_int(self, a: Self::I) -> Self::I;

    /// The same value, which the compiler must take for a new one.
    #[inline(always)]
    fn conceal(self, a: &mut Self::I) -> Self::I {
        *a = self.pin_int(*a);
        *a
    }

    /// The same bits.
    #[inline(always)]
    fn as_float(self, a: Self::I) -> Self::F {
        // SAFETY: both are one vector, and any bits are valid.
        unsafe { std::mem::transmute_copy(&a) }
    }

    /// The same bits.
    #[inline(always)]
    fn as_int(self, a: Self::F) -> Self::I {
        // SAFETY: both are one vector, and any bits are valid.
        unsafe { std::mem::transmute_copy(&a) }
    }

    /// The low halves of `a` and `b` as one vector, and their high halves as another.
    #[inline(always)]
    fn zip_halves(self, a: Self::F, b: Self::F) -> [Self::F; 2] {
        assert!(Self::LANES == 4, "only a span of two rows needs it");
        // SAFETY: a vector of four lanes is two u64, and any bits are valid.
        unsafe {
            let [a, b]: [[u64; 2]; 2] = std::mem::transmute_copy(&[a, b]);
            std::mem::transmute_copy(&[[a[0], b[0]], [a[1], b[1]]])
        }
    }

    unsafe fn load_f16(self, from: *const u8) -> Self::F;
    unsafe fn load_i8(self, from: *const u8) -> Self::F;
    /// Writes one byte for each lane, whose value must fit an i8.
    unsafe fn store_bytes(self, to: *mut u8, a: Self::I);

    #[inline(always)]
    unsafe fn load(self, from: *const u8) -> Self::F {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::F>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn load_int(self, from: *const u8) -> Self::I {
        // SAFETY: the caller vouches for the pointer.
        unsafe { from.cast::<Self::I>().read_unaligned() }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f32, a: Self::F) {
        // SAFETY: the caller vouches for the pointer.
        unsafe { to.cast::<Self::F>().write_unaligned(a) }
    }
}

/// A way to add, to each i32 lane, the dot product of some weight bytes and as many input bytes:
/// four for each row of the token's span. Neither is ever -128.
pub(crate) trait ByteDot: Token {
    /// One word of inputs, in the form that [`Self::dot`] takes.
    type Inputs: Copy;

    /// Rows of the tallest integer tile.
    const DOT_ROWS: usize;
    /// Added to 8-bit weights when they are packed: 128 where the instruction wants them unsigned.
    const BYTE_OFFSET: i32 = 0;
    /// Whether 4-bit weights have a faster route of their own.
    const NARROW_NIBBLES: bool = false;
    /// Whether 8-bit weights want the inputs' magnitudes packed beside them.
    const MAGNITUDES: bool = false;
    /// Successive weights of one output that lie side by side in a vector.
    const RUN: usize = 4 * Self::SPAN;
    /// Of [`Self::fastest_dot`].
    const PEAK: Unit = Unit::bytes(4 * Self::SPAN);

    /// `word` is in every lane, and so are its `magnitudes` if they are packed.
    fn inputs(self, word: Ints<Self>, magnitudes: Ints<Self>) -> Self::Inputs;

    fn dot(self, sum: Ints<Self>, weights: Ints<Self>, inputs: Self::Inputs) -> Ints<Self>;

    /// For weights from 0 to 15. With `NARROW_NIBBLES`, each lane is two i16 sums, which hold eight calls.
    #[inline(always)]
    fn dot_nibbles(self, sum: Ints<Self>, weights: Ints<Self>, word: Ints<Self>) -> Ints<Self> {
        self.dot(sum, weights, self.inputs(word, word))
    }

    /// Turns the result of [`Self::dot_nibbles`] into i32 lanes.
    #[inline(always)]
    fn widen(self, sum: Ints<Self>) -> Ints<Self> {
        sum
    }

    /// The CPU's fastest exact sequence for 8-bit values, however they must be stored. It sets the int8 roof.
    #[inline(always)]
    fn fastest_dot(self, sum: Ints<Self>, weights: Ints<Self>, word: Ints<Self>) -> Ints<Self> {
        self.dot(sum, weights, self.inputs(word, word))
    }
}

/// The operand whose products in some multiply-add are all 1, and how many of them go to each lane.
pub(crate) struct Unit {
    pub one: i32,
    pub per_lane: usize,
}

impl Unit {
    /// For bytes that are widened to i16 beforehand.
    const WIDENED: Self = Self { one: 0x0001_0001, per_lane: 2 };

    pub const fn bytes(per_lane: usize) -> Self {
        Self { one: 0x0101_0101, per_lane }
    }
}

/// A dot product of bf16 values, which lie two to a 32-bit lane.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) trait PairDot: Token {
    fn dot_pairs(
        self,
        weights: Floats<Self>,
        inputs: Floats<Self>,
        sum: Floats<Self>,
    ) -> Floats<Self>;
    /// Rounds each lane to bf16, and writes its two bytes.
    unsafe fn store_bf16(self, to: *mut u8, a: Floats<Self>);
}

/// The same value, in a register that the compiler cannot merge with its neighbours into a vector.
#[inline(always)]
pub(super) fn keep_scalar(mut value: f32) -> f32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the assembly is empty.
    unsafe {
        std::arch::asm!("/* {} */", inout(xmm_reg) value, options(nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the assembly is empty.
    unsafe {
        std::arch::asm!("/* {:s} */", inout(vreg) value, options(nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    std::hint::black_box(&mut value);
    value
}
