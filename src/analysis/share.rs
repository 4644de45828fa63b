//! A point's share of its roof, from its time and the roofs that the record shows.

use crate::record::{OperatorTime, Point, Roofs};
use crate::roofline::Bound;
use crate::units::Seconds;

/// An operator can end within one tick of the clock.
const TICK: Seconds = Seconds(1e-9);

/// Sets the share and the bound of `point` and of its operators.
pub(crate) fn hold_point(point: &mut Point, roofs: &Roofs) {
    let Some(step) = &mut point.model else {
        let roofline = roofs.roofline(point.arithmetic, point.ceiling);
        point.efficiency = roofline.least_time(point.cost) / point.seconds;
        point.bound = roofline.bound(point.cost);
        return;
    };
    // Operators run one after another, so their least times add up.
    let (mut reading, mut computing) = (Seconds(0.0), Seconds(0.0));
    for operator in &mut step.operators {
        let least = hold_operator(operator, roofs);
        match operator.bound {
            Bound::Memory => reading = reading + least,
            Bound::Compute => computing = computing + least,
        }
    }
    point.efficiency = (reading + computing) / point.seconds;
    point.bound = if reading >= computing { Bound::Memory } else { Bound::Compute };
    step.overhead_seconds = point.seconds * (1.0 - point.efficiency);
}

/// Returns its least time.
fn hold_operator(operator: &mut OperatorTime, roofs: &Roofs) -> Seconds {
    let roofline = roofs.roofline(operator.arithmetic, None);
    let least = roofline.least_time(operator.cost);
    operator.efficiency = least.0 / operator.seconds.0.max(TICK.0);
    operator.bound = roofline.bound(operator.cost);
    least
}
