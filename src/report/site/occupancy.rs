//! How far a kernel's vector registers are from the next step of occupancy, up and down.

use std::ops::RangeInclusive;

use anyhow::Result;
use maud::{Markup, html};

use super::layout::View;
use crate::isa::Target;
use crate::metric::Metric;
use crate::program::CodeObject;
use crate::record::KernelResult;
use crate::report::words::count;

/// The counts of registers that allow each number of waves, from the most waves to the fewest.
fn ladder(target: &Target, wave_size: u32) -> Vec<(u32, RangeInclusive<u32>)> {
    let counts: Vec<u32> = (1..=if target.unified_agprs { 512 } else { 256 }).collect();
    let waves = |vgprs| target.waves_by_vgprs(vgprs, wave_size);
    let rungs = counts.chunk_by(|&a, &b| waves(a) == waves(b));
    rungs.map(|rung| (waves(rung[0]), rung[0]..=rung[rung.len() - 1])).collect()
}

pub fn section(view: View<'_>, row: &KernelResult) -> Result<Markup> {
    let figure = |metric| u32::try_from(row.metrics.get(metric)?).ok();
    let (Some(vgprs), Some(waves), Some(object)) = (figure(Metric::Vgprs), figure(Metric::Occupancy), row.object)
    else {
        return Ok(html!());
    };
    // Only the code tells the size of its waves.
    let Some(object) = view.store.blob(object)?.and_then(|bytes| CodeObject::parse(&bytes).ok()) else {
        return Ok(html!());
    };
    let Some(symbol) = object.symbols.iter().find(|symbol| Some(&*symbol.name) == row.symbol.as_deref()) else {
        return Ok(html!());
    };
    let ladder = ladder(object.target, symbol.wave_size);
    let here = ladder.partition_point(|(_, counts)| *counts.end() < vgprs).min(ladder.len() - 1);
    let lower = ladder.iter().find(|&&(fewer, _)| fewer < waves);
    let most = ladder[ladder.len() - 1].1.end();
    let registers = |number: u32| html!(strong { (count(number as usize, "VGPR")) });
    Ok(html! {
        section #occupancy {
            h2 { "Occupancy" }
            .card {
                p { (registers(vgprs)) " and " strong { (count(waves as usize, "wave")) } " of " (symbol.wave_size) " lanes on each SIMD." }
                .ladder role="img" aria-label="Waves by the count of VGPRs" {
                    @for (index, (allowed, counts)) in ladder.iter().enumerate() {
                        span.here[index == here] style={"flex:" (counts.end() - counts.start() + 1)}
                            title={(count(*allowed as usize, "wave")) ": " (counts.start()) " to " (counts.end()) " VGPRs"} { (allowed) }
                    }
                    i style={"left:" (format!("{:.1}", f64::from(vgprs.min(*most)) * 100.0 / f64::from(*most))) "%"} {}
                }
                p.scale { span { "0" } span { "waves by VGPRs" } span { (most) } }
                ul {
                    @if let Some((fewer, counts)) = lower {
                        li { (registers(counts.start().saturating_sub(vgprs))) " more would leave " (count(*fewer as usize, "wave")) "." }
                    } @else {
                        li { "It has no wave left to lose to VGPRs." }
                    }
                    @if waves < ladder[here].0 {
                        li { "Its VGPRs allow " (ladder[here].0) " waves: LDS, SGPRs, the work-group's size or an attribute holds it down." }
                    } @else if let Some((more, counts)) = ladder[..here].last() {
                        li { (registers(vgprs - counts.end())) " fewer would make room for " (more) " waves." }
                    } @else {
                        li { "It fills every wave slot." }
                    }
                }
            }
        }
    })
}
