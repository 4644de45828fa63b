//! AVX-512: 32 registers of 16 lanes.

use std::arch::x86_64::*;

use super::{ByteDot, PairDot, Simd, Unit};

token! {
    /// Skylake-SP, Zen 4 and later.
    Avx512: Avx512, is_x86_feature_detected!("avx512f", "avx512bw", "avx512vl", "avx512dq")
}
token! {
    /// With the int8 dot product.
    Avx512Vnni: Avx512, is_x86_feature_detected!("avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512vnni")
}
token! {
    /// With the bf16 dot product.
    Avx512Bf16: Avx512, is_x86_feature_detected!("avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512bf16")
}

impl Simd for Avx512 {
    type F = __m512;
    type I = __m512i;

    const LANES: usize = 16;
    const VECTORS: usize = 2;
    const ROWS: usize = 14;

    pins!("avx512f", zmm_reg, "/* {} */": pin(__m512), pin_int(__m512i));

    operations! {
        fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
        fn add(a: __m512, b: __m512) -> __m512 { _mm512_add_ps(a, b) }
        fn sub(a: __m512, b: __m512) -> __m512 { _mm512_sub_ps(a, b) }
        fn mul(a: __m512, b: __m512) -> __m512 { _mm512_mul_ps(a, b) }
        fn div(a: __m512, b: __m512) -> __m512 { _mm512_div_ps(a, b) }
        fn mul_add(a: __m512, b: __m512, sum: __m512) -> __m512 { _mm512_fmadd_ps(a, b, sum) }
        fn abs(a: __m512) -> __m512 { _mm512_abs_ps(a) }
        fn max(a: __m512, b: __m512) -> __m512 { _mm512_max_ps(a, b) }
        fn largest_lane(a: __m512) -> f32 { _mm512_reduce_max_ps(a) }
        fn sum_of_lanes(a: __m512) -> f32 { _mm512_reduce_add_ps(a) }
        fn low_bits_as_exponent(a: __m512) -> __m512 {
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(a)))
        }
        fn interleave(a: __m512, b: __m512) -> [__m512; 2] { [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)] }
        fn deal_quads(a: __m512, b: __m512) -> [__m512; 2] {
            [_mm512_shuffle_f32x4::<0x88>(a, b), _mm512_shuffle_f32x4::<0xdd>(a, b)]
        }
        fn round(a: __m512) -> __m512i { _mm512_cvtps_epi32(a) }

        fn splat_int(value: i32) -> __m512i { _mm512_set1_epi32(value) }
        fn add_int(a: __m512i, b: __m512i) -> __m512i { _mm512_add_epi32(a, b) }
        fn sum_of_ints(a: __m512i) -> i32 { _mm512_reduce_add_epi32(a) }
        fn halves(a: __m512i) -> [__m512i; 2] { [_mm512_slli_epi32::<16>(a), _mm512_and_si512(a, _mm512_set1_epi32(!0xffff))] }
        fn nibbles(a: __m512i) -> [__m512i; 2] {
            let low = _mm512_set1_epi8(15);
            [_mm512_and_si512(a, low), _mm512_and_si512(_mm512_srli_epi16::<4>(a), low)]
        }

        unsafe fn load_f16(from: *const u8) -> __m512 { _mm512_cvtph_ps(_mm256_loadu_si256(from.cast())) }
        unsafe fn load_i8(from: *const u8) -> __m512 {
            _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from.cast())))
        }
        unsafe fn store_bytes(to: *mut u8, a: __m512i) { _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(a)) }
    }
}

/// `maddubs` wants one side unsigned, and saturates unless both stay within 127. So the weights'
/// signs move to the inputs.
impl ByteDot for Avx512 {
    type Inputs = __m512i;

    const DOT_ROWS: usize = 6;
    const NARROW_NIBBLES: bool = true;
    const PEAK: Unit = Unit::WIDENED;

    operations! {
        fn inputs(word: __m512i, _magnitudes: __m512i) -> __m512i { word }
        fn dot(sum: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            let signed = _mm512_mask_sub_epi8(inputs, _mm512_movepi8_mask(weights), _mm512_setzero_si512(), inputs);
            let pairs = _mm512_maddubs_epi16(_mm512_abs_epi8(weights), signed);
            _mm512_add_epi32(sum, Self(()).widen(pairs))
        }
        fn dot_nibbles(sum: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            _mm512_add_epi16(sum, _mm512_maddubs_epi16(weights, inputs))
        }
        fn widen(sum: __m512i) -> __m512i { _mm512_madd_epi16(sum, _mm512_set1_epi16(1)) }
        fn fastest_dot(sum: __m512i, weights: __m512i, word: __m512i) -> __m512i {
            _mm512_add_epi32(sum, _mm512_madd_epi16(weights, word))
        }
    }
}

impl ByteDot for Avx512Vnni {
    type Inputs = __m512i;

    const DOT_ROWS: usize = 6;
    const BYTE_OFFSET: i32 = 128;

    operations! {
        fn inputs(word: __m512i, _magnitudes: __m512i) -> __m512i { word }
        fn dot(sum: __m512i, weights: __m512i, inputs: __m512i) -> __m512i { _mm512_dpbusd_epi32(sum, weights, inputs) }
    }
}

impl PairDot for Avx512Bf16 {
    operations! {
        fn dot_pairs(a: __m512, b: __m512, sum: __m512) -> __m512 {
            use std::mem::transmute;
            _mm512_dpbf16_ps(sum, transmute::<__m512, __m512bh>(a), transmute::<__m512, __m512bh>(b))
        }
        unsafe fn store_bf16(to: *mut u8, a: __m512) { to.cast::<__m256bh>().write_unaligned(_mm512_cvtneps_pbh(a)) }
    }
}
