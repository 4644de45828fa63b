//! Chooses the instructions to run on. This is the one list of which tile serves which format.

use std::sync::{Arc, OnceLock};

use strum::{Display, EnumString, VariantArray};

use super::attention::CacheTiles;
use super::elementwise::Elementwise;
#[cfg(target_arch = "aarch64")]
use super::simd::neon::*;
use super::simd::portable::Portable;
use super::simd::{ByteDot, Simd};
#[cfg(target_arch = "x86_64")]
use super::simd::{avx2::*, avx512::*};
use super::stream::Streams;
use super::tile::float::FloatTile;
use super::tile::integer::IntegerTile;
use super::tile::{WeightTile, element};
use crate::error::{Error, Result};
use crate::format::{Arithmetic, Format};
use crate::record::Streaming;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Isa {
    /// x86 with 512-bit vectors.
    Avx512,
    /// x86 with 256-bit vectors, FMA and F16C.
    Avx2,
    /// 64-bit Arm.
    Neon,
    /// Any CPU.
    Portable,
}

/// Whether to use the bf16 and int8 dot-product instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DotProducts {
    /// Use those that the CPU has.
    Native,
    /// Take the route of a CPU that lacks them.
    Off,
}

/// The kernels of one instruction set that this CPU has.
#[derive(Clone)]
pub struct Kernels {
    isa: Isa,
    extensions: Vec<&'static str>,
    /// In the order of [`Format`].
    tiles: [Arc<dyn WeightTile>; Format::VARIANTS.len()],
    pub(super) streams: Arc<dyn Streams>,
    pub(super) cache_tiles: CacheTiles,
    pub(crate) elementwise: Arc<dyn Elementwise>,
    /// Shared by all clones and set once, since packed weights are laid out for it.
    pub(super) streaming: Arc<OnceLock<Streaming>>,
}

impl Kernels {
    /// The fastest that this CPU has.
    ///
    /// ```
    /// use ridgewalk::kernel::Kernels;
    /// assert_eq!(Kernels::best().isa(), Kernels::all()[0].isa());
    /// ```
    pub fn best() -> Self {
        Self::all().swap_remove(0)
    }

    /// Every route that this CPU can take, fastest first.
    pub fn all() -> Vec<Self> {
        let both_ways =
            |&isa| [DotProducts::Native, DotProducts::Off].map(|dot| Self::detect(isa, dot));
        let mut all: Vec<_> = Isa::VARIANTS.iter().flat_map(both_ways).flatten().collect();
        all.dedup_by(|a, b| a.isa == b.isa && a.extensions == b.extensions);
        all
    }

    /// The kernels of `isa`, or an error if the CPU lacks it.
    pub fn new(isa: Isa, dot_products: DotProducts) -> Result<Self> {
        Self::detect(isa, dot_products).ok_or_else(|| {
            let mut available: Vec<_> =
                Self::all().iter().map(|kernels| kernels.isa.to_string()).collect();
            available.dedup();
            Error::MissingIsa { wanted: isa.to_string(), available: available.join(", ") }
        })
    }

    fn detect(isa: Isa, dot_products: DotProducts) -> Option<Self> {
        let plain = match isa {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => Self::plain(isa, Avx512::detect()?),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => Self::plain(isa, Avx2::detect()?),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => Self::plain(isa, Neon::detect()?),
            Isa::Portable => Self::plain(isa, Portable),
            _ => return None,
        };
        Some(match (isa, dot_products) {
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512, DotProducts::Native) => {
                plain.with_bytes("vnni", Avx512Vnni::detect()).with_pairs()
            }
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx2, DotProducts::Native) => plain.with_bytes("vnni", AvxVnni::detect()),
            #[cfg(target_arch = "aarch64")]
            (Isa::Neon, DotProducts::Native) => plain.with_bytes("sdot", NeonDot::detect()),
            _ => plain,
        })
    }

    fn plain<S: Simd + ByteDot>(isa: Isa, simd: S) -> Self {
        let tiles: [Arc<dyn WeightTile>; _] = [
            Arc::new(FloatTile(simd, element::F32)),
            Arc::new(FloatTile(simd, element::F16)),
            Arc::new(FloatTile(simd, element::Bf16)),
            Arc::new(IntegerTile::<_, 8>(simd)),
            Arc::new(IntegerTile::<_, 4>(simd)),
        ];
        Self {
            isa,
            extensions: Vec::new(),
            tiles,
            streams: Arc::new(simd),
            cache_tiles: CacheTiles::new(simd),
            elementwise: Arc::new(simd),
            streaming: Arc::default(),
        }
    }

    fn with_bytes(mut self, name: &'static str, dot: Option<impl ByteDot>) -> Self {
        if let Some(dot) = dot {
            self.tiles[Format::Q8_0 as usize] = Arc::new(IntegerTile::<_, 8>(dot));
            self.tiles[Format::Q4_0 as usize] = Arc::new(IntegerTile::<_, 4>(dot));
            self.extensions.push(name);
        }
        self
    }

    #[cfg(target_arch = "x86_64")]
    fn with_pairs(mut self) -> Self {
        if let Some(dot) = Avx512Bf16::detect() {
            self.tiles[Format::Bf16 as usize] = Arc::new(FloatTile(dot, element::Bf16Pairs));
            self.cache_tiles.use_pairs(dot);
            self.extensions.push("bf16");
        }
        self
    }

    /// The same kernels with these read patterns, which no timing will change.
    pub fn with_streaming(self, streaming: Streaming) -> Result<Self> {
        Ok(Self { streaming: Arc::new(streaming.validate()?.into()), ..self })
    }

    /// Their read patterns. The first use settles them: on the default, unless
    /// [`Settings::tune`](crate::experiment::Settings::tune) has timed them.
    pub fn streaming(&self) -> Streaming {
        *self.streaming.get_or_init(Streaming::default)
    }

    /// The instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The dot-product instructions in use on top of it.
    pub fn extensions(&self) -> &[&'static str] {
        &self.extensions
    }

    /// The arithmetic that multiplies `format`, and so the compute roof that it is held against.
    pub fn arithmetic(&self, format: Format) -> Arithmetic {
        self.tile(format).geometry().arithmetic
    }

    pub(super) fn tile(&self, format: Format) -> &Arc<dyn WeightTile> {
        &self.tiles[format as usize]
    }
}

impl std::fmt::Debug for Kernels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {:?}", self.isa, self.extensions)
    }
}
