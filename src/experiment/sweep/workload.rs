//! The matrices of a sweep, and one step of each kernel on them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use crate::error::{Error, Result};
use crate::experiment::session::Settings;
use crate::format::Format;
use crate::kernel::reference::{self, Checksums};
use crate::kernel::{Kernels, Layout, baseline};
use crate::machine::{Machine, Team};
use crate::measure::{Demand, Matrix, Pools, Rotation};
use crate::record::{FormatError, Kernel, Residence};
use crate::roofline::{Cost, Shape};
use crate::units::Bytes;

/// One point of a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    /// What runs.
    pub kernel: Kernel,
    /// How the weights are stored.
    pub format: Format,
    /// Rows of X.
    pub batch: usize,
}

impl Case {
    /// The work of one step. The `matvec` control pays for the weights on every row.
    pub fn cost(self, shape: Shape) -> Cost {
        match self.kernel {
            Kernel::Matvec => shape.matmul_cost(self.format, 1).times(self.batch),
            _ => shape.matmul_cost(self.format, self.batch),
        }
    }

    fn storage(self) -> Storage {
        match self.kernel {
            Kernel::Matmul | Kernel::Matvec => Storage::Packed(self.format),
            Kernel::Matrixmultiply | Kernel::Naive => Storage::Plain,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} at batch {}", self.kernel, self.format, self.batch)
    }
}

pub(super) fn supports(kernel: Kernel, format: Format) -> bool {
    format == Format::F32 || Case { kernel, format, batch: 1 }.storage() != Storage::Plain
}

/// A form in which the weights are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Storage {
    Packed(Format),
    /// Rows of f32, as the baselines take them.
    Plain,
}

/// A sweep that is known to fit in memory.
pub(super) struct Plan {
    pub shape: Shape,
    pub cache: Residence,
    pub cases: Vec<Case>,
    pub pools: Pools,
    sizes: BTreeMap<Storage, Bytes>,
    top_batch: usize,
    kernels: Kernels,
    seed: u64,
}

impl Plan {
    pub fn new(
        machine: &Machine,
        settings: &Settings,
        shape: Shape,
        cache: Residence,
        cases: Vec<Case>,
    ) -> Result<Self> {
        let size = |storage| match storage {
            Storage::Packed(format) => {
                Bytes(Layout::new(&settings.kernels, format, shape).len() as u64)
            }
            Storage::Plain => shape.weight_bytes(Format::F32),
        };
        let sizes: BTreeMap<_, _> =
            cases.iter().map(|case| (case.storage(), size(case.storage()))).collect();
        let top_batch = cases.iter().map(|case| case.batch).max().unwrap_or(1);
        // The source of the weights, X and Y, and as much again for packing X and checking Y.
        let working = shape.weight_bytes(Format::F32) + shape.activation_bytes(top_batch + 4) * 2;
        let (rotating, fixed) = match cache {
            Residence::Cold => (sizes.values().copied().collect(), working),
            // Each single copy has a probe of its own size.
            Residence::Hot => (Vec::new(), working + sizes.values().copied().sum::<Bytes>() * 2),
        };
        let demand = Demand {
            rotating,
            sparsity: 1,
            fixed,
            remedy: "use a smaller shape or batch, or fewer formats",
        };
        let pools = Pools::plan(machine, &demand)?;
        Ok(Self {
            shape,
            cache,
            cases,
            pools,
            sizes,
            top_batch,
            kernels: settings.kernels.clone(),
            seed: settings.seed,
        })
    }
}

struct Store {
    copies: Rotation,
    layout: Layout,
    checksums: Checksums,
}

/// Seeded random matrices, with the weights in every form that a sweep needs. See [`Sweep::prepare`](super::Sweep::prepare).
pub struct Workload {
    shape: Shape,
    source: Matrix,
    x: Matrix,
    y: RefCell<Matrix>,
    stores: BTreeMap<Storage, Store>,
}

impl Workload {
    pub(super) fn new(team: &Team, plan: &Plan) -> Result<Self> {
        let (outputs, inputs) = (plan.shape.outputs(), plan.shape.inputs());
        let source = Matrix::random(team, (outputs, inputs), plan.seed)?;
        let x = Matrix::random(team, (plan.top_batch, inputs), !plan.seed)?;
        let mut stores = BTreeMap::new();
        for (&storage, &size) in &plan.sizes {
            let format = if let Storage::Packed(format) = storage { format } else { Format::F32 };
            let layout = Layout::new(&plan.kernels, format, plan.shape);
            let count = if plan.cache == Residence::Cold { plan.pools.copies(size) } else { 1 };
            let copies = Rotation::new(team, size.0 as usize, count, |first| match storage {
                Storage::Packed(_) => layout.pack(team, source.view(), first),
                Storage::Plain => first.copy_from_slice(bytemuck::cast_slice(source.floats())),
            })?;
            let checksums =
                Checksums::new(source.view(), x.view(), format, plan.kernels.arithmetic(format));
            stores.insert(storage, Store { copies, layout, checksums });
        }
        let y = RefCell::new(Matrix::zeros((plan.top_batch, outputs))?);
        Ok(Self { shape: plan.shape, source, x, y, stores })
    }

    /// The size of the weight matrix.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Runs `case` once, on the next copy of the weights.
    pub fn step(&self, team: &Team, case: Case) -> Result<()> {
        let Store { copies, layout, .. } = self.store(case)?;
        let mut y = self.y.borrow_mut();
        let (x, mut y) = (self.x.first_rows(case.batch), y.first_rows_mut(case.batch));
        let plain = |kernel: fn(&Team, ArrayView2<f32>, ArrayView2<f32>, ArrayViewMut2<f32>), y| {
            let w = ArrayView2::from_shape(
                self.source.view().dim(),
                bytemuck::cast_slice(copies.next()),
            );
            kernel(team, w.expect("a copy of the source"), x, y);
            Ok(())
        };
        match case.kernel {
            Kernel::Matmul => layout.multiply(team, copies.next(), x, y),
            Kernel::Matvec => {
                (x.axis_chunks_iter(Axis(0), 1).zip(y.axis_chunks_iter_mut(Axis(0), 1)))
                    .try_for_each(|(x, y)| layout.multiply(team, copies.next(), x, y))
            }
            Kernel::Matrixmultiply => plain(baseline::matrixmultiply, y),
            Kernel::Naive => plain(baseline::naive, y),
        }
    }

    /// Runs `case` once, and fails unless every output agrees with the f64 reference.
    pub fn verify(&self, team: &Team, case: Case) -> Result<()> {
        let checksums = &self.store(case)?.checksums;
        self.y.borrow_mut().first_rows_mut(case.batch).fill(f32::NAN);
        self.step(team, case)?;
        let right = checksums.accept(self.y.borrow().first_rows(case.batch));
        right.then_some(()).ok_or_else(|| Error::WrongResult(case.to_string()))
    }

    /// The error of our kernel in each format, against the unrounded weights and inputs.
    pub(super) fn format_errors(&self, team: &Team) -> Result<Vec<FormatError>> {
        let batch = self.x.view().nrows().min(4);
        let mut errors = Vec::new();
        for &storage in self.stores.keys() {
            if let Storage::Packed(format) = storage {
                self.step(team, Case { kernel: Kernel::Matmul, format, batch })?;
                let relative_error = reference::relative_error(
                    self.source.view(),
                    self.x.view(),
                    self.y.borrow().first_rows(batch),
                );
                errors.push(FormatError { format, relative_error });
            }
        }
        Ok(errors)
    }

    fn store(&self, case: Case) -> Result<&Store> {
        let prepared = supports(case.kernel, case.format) && case.batch <= self.x.view().nrows();
        let store = self.stores.get(&case.storage()).filter(|_| prepared);
        store.ok_or_else(|| {
            Error::Invalid(format!("{case} is not part of the sweep that was prepared"))
        })
    }
}
