//! AVX2: 16 registers of 8 lanes.

use std::arch::x86_64::*;

use super::{ByteDot, Simd, Unit};

token! {
    /// Haswell, Zen and later. FMA and F16C have flags of their own, and AVX implies neither.
    Avx2: Avx2, is_x86_feature_detected!("avx2", "fma", "f16c")
}
token! {
    /// With the int8 dot product: Alder Lake, Zen 5 and later.
    AvxVnni: Avx2, is_x86_feature_detected!("avx2", "fma", "f16c", "avxvnni")
}

impl Simd for Avx2 {
    type F = __m256;
    type I = __m256i;

    const LANES: usize = 8;
    const VECTORS: usize = 2;
    const ROWS: usize = 6;

    pins!("avx", ymm_reg, "/* {} */": pin(__m256), pin_int(__m256i));

    operations! {
        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn add(a: __m256, b: __m256) -> __m256 { _mm256_add_ps(a, b) }
        fn sub(a: __m256, b: __m256) -> __m256 { _mm256_sub_ps(a, b) }
        fn mul(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn div(a: __m256, b: __m256) -> __m256 { _mm256_div_ps(a, b) }
        fn mul_add(a: __m256, b: __m256, sum: __m256) -> __m256 { _mm256_fmadd_ps(a, b, sum) }
        fn abs(a: __m256) -> __m256 { _mm256_andnot_ps(_mm256_set1_ps(-0.0), a) }
        fn max(a: __m256, b: __m256) -> __m256 { _mm256_max_ps(a, b) }
        fn largest_lane(a: __m256) -> f32 {
            let four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps::<1>(a));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }
        fn sum_of_lanes(a: __m256) -> f32 {
            let four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps::<1>(a));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
        fn low_bits_as_exponent(a: __m256) -> __m256 {
            _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(a)))
        }
        fn interleave(a: __m256, b: __m256) -> [__m256; 2] { [_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)] }
        fn deal_quads(a: __m256, b: __m256) -> [__m256; 2] {
            [_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b)]
        }
        fn round(a: __m256) -> __m256i { _mm256_cvtps_epi32(a) }

        fn splat_int(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn add_int(a: __m256i, b: __m256i) -> __m256i { _mm256_add_epi32(a, b) }
        fn sum_of_ints(a: __m256i) -> i32 {
            let four = _mm_add_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            let two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
            _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64::<32>(two)))
        }
        fn halves(a: __m256i) -> [__m256i; 2] { [_mm256_slli_epi32::<16>(a), _mm256_and_si256(a, _mm256_set1_epi32(!0xffff))] }
        fn nibbles(a: __m256i) -> [__m256i; 2] {
            let low = _mm256_set1_epi8(15);
            [_mm256_and_si256(a, low), _mm256_and_si256(_mm256_srli_epi16::<4>(a), low)]
        }

        unsafe fn load_f16(from: *const u8) -> __m256 { _mm256_cvtph_ps(_mm_loadu_si128(from.cast())) }
        unsafe fn load_i8(from: *const u8) -> __m256 {
            _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from.cast())))
        }
        unsafe fn store_bytes(to: *mut u8, a: __m256i) {
            let words = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a));
            _mm_storel_epi64(to.cast(), _mm_packs_epi16(words, words))
        }
    }
}

/// `maddubs` wants one side unsigned, and saturates unless both stay within 127. So the inputs'
/// signs move to the weights, and their magnitudes are the unsigned side.
impl ByteDot for Avx2 {
    type Inputs = [__m256i; 2];

    const DOT_ROWS: usize = 4;
    const NARROW_NIBBLES: bool = true;
    const MAGNITUDES: bool = true;
    const PEAK: Unit = Unit::WIDENED;

    operations! {
        fn inputs(word: __m256i, magnitudes: __m256i) -> [__m256i; 2] { [word, magnitudes] }
        fn dot(sum: __m256i, weights: __m256i, inputs: [__m256i; 2]) -> __m256i {
            let pairs = _mm256_maddubs_epi16(inputs[1], _mm256_sign_epi8(weights, inputs[0]));
            _mm256_add_epi32(sum, Self(()).widen(pairs))
        }
        fn dot_nibbles(sum: __m256i, weights: __m256i, word: __m256i) -> __m256i {
            _mm256_add_epi16(sum, _mm256_maddubs_epi16(weights, word))
        }
        fn widen(sum: __m256i) -> __m256i { _mm256_madd_epi16(sum, _mm256_set1_epi16(1)) }
        fn fastest_dot(sum: __m256i, weights: __m256i, word: __m256i) -> __m256i {
            _mm256_add_epi32(sum, _mm256_madd_epi16(weights, word))
        }
    }
}

impl ByteDot for AvxVnni {
    type Inputs = __m256i;

    const DOT_ROWS: usize = 5;
    const BYTE_OFFSET: i32 = 128;

    operations! {
        fn inputs(word: __m256i, _magnitudes: __m256i) -> __m256i { word }
        fn dot(sum: __m256i, weights: __m256i, inputs: __m256i) -> __m256i { _mm256_dpbusd_avx_epi32(sum, weights, inputs) }
    }
}
