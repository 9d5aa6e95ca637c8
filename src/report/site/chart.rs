//! Step charts. plotters draws them in the light theme's colours, which the style sheet replaces.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::words::{clip, figure};

/// After Okabe and Ito, whose colours stay apart in each common kind of colour blindness.
const SERIES: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xB2),
    RGBColor(0xE6, 0x9F, 0x00),
    RGBColor(0x00, 0x9E, 0x73),
    RGBColor(0xCC, 0x79, 0xA7),
    RGBColor(0x56, 0xB4, 0xE9),
    RGBColor(0xD5, 0x5E, 0x00),
    RGBColor(0x44, 0x44, 0x44),
];
const INK: RGBColor = RGBColor(0x1B, 0x20, 0x29);
const MUTED: RGBColor = RGBColor(0x5C, 0x66, 0x75);
const GRID: RGBColor = RGBColor(0xE6, 0xE9, 0xEE);
const FAILING: RGBColor = RGBColor(0xFB, 0xE3, 0xD3);

/// A chart has at most this many links. Each leads to the largest step in its share of the width.
const SPOTS: usize = 48;
/// With so few positions, each has a link whether or not anything moved.
const FEW: usize = 24;
const LEFT: i32 = 54;
const LETTER_WIDTH: i32 = 6;

type Pixel = (i32, i32);

/// A line of steps.
pub struct Series {
    pub name: String,
    /// Its place in the palette.
    pub colour: usize,
    /// Each value holds from its position to the next one's; `None` is a gap.
    pub steps: Vec<(usize, Option<f64>)>,
}

impl Series {
    /// The value at a position.
    pub fn at(&self, position: usize) -> Option<f64> {
        self.steps[..self.steps.partition_point(|&(from, _)| from <= position)].last()?.1
    }
}

/// What the pointer finds at a position.
pub struct Spot {
    pub link: String,
    pub text: String,
}

#[derive(Default)]
pub struct Chart {
    pub title: String,
    /// What the page around it says, for when it is saved by itself.
    pub subject: String,
    /// How many positions there are.
    pub length: usize,
    pub series: Vec<Series>,
    /// Whether values are changes in percent.
    pub percent: bool,
    /// Whether it takes a page's width.
    pub wide: bool,
    /// The positions at which the kernel failed.
    pub failures: Vec<RangeInclusive<usize>>,
    /// The positions at which something other than the compiler changed.
    pub edits: Vec<usize>,
}

impl Chart {
    /// The chart, with `label` naming positions along its foot and `spot` describing them.
    pub fn draw(&self, label: impl Fn(usize) -> String, spot: impl Fn(usize) -> Spot) -> Result<Markup> {
        let width = if self.wide { 1320 } else { 350 };
        let legend = self.legend(width);
        let top = legend.last().map_or(38, |&((_, y), _)| y + 16);
        let (bottom, right) = (top + 140, width - 10);
        let edge = |position: usize| LEFT + (position as i64 * i64::from(right - LEFT) / self.length as i64) as i32;
        let mut svg = String::new();
        {
            let root = SVGBackend::with_string(&mut svg, (width as u32, bottom as u32 + 26)).into_drawing_area();
            root.fill(&WHITE)?;
            let text = |text: String, at: Pixel, side| {
                let style = ("sans-serif", 13.64).into_font().color(&MUTED).pos(Pos::new(side, VPos::Center));
                root.draw(&Text::new(text, at, style))
            };
            let bold = ("sans-serif", 17.36, FontStyle::Bold).into_font().color(&INK);
            root.draw(&Text::new(clip(&self.title, width as usize / 12), (10, 10), bold))?;
            for &((x, y), series) in &legend {
                root.draw(&PathElement::new([(x, y), (x + 12, y)], pen(series, 4)))?;
                text(clip(&series.name, 24), (x + 16, y), HPos::Left)?;
            }
            for (from, to) in merged(self.failures.iter().map(|span| (edge(*span.start()), edge(span.end() + 1)))) {
                root.draw(&Rectangle::new([(from, top), (to, bottom)], FAILING.filled()))?;
            }

            let plot = root.margin(top, 26, LEFT, 10);
            let scale = ChartBuilder::on(&plot).build_cartesian_2d(0.0..1.0, self.range())?;
            let height = |value: f64| scale.backend_coord(&(0.0, bounded(value))).1;
            for tick in scale.as_coord_spec().y_spec().key_points(6) {
                let y = height(tick);
                root.draw(&PathElement::new([(LEFT, y), (right, y)], GRID))?;
                text(self.tick(tick), (LEFT - 6, y), HPos::Right)?;
            }
            let labels = self.length.min(if self.length <= 8 || self.wide { 8 } else { 3 });
            let letters = ((right - LEFT) / labels as i32 / LETTER_WIDTH) as usize;
            for index in 0..labels {
                let position = (2 * index + 1) * self.length / (2 * labels);
                let x = (edge(position) + edge(position + 1)) / 2;
                text(fitted(label(position), letters), (x, bottom + 14), HPos::Center)?;
            }
            for (x, _) in merged(self.edits.iter().map(|&position| (edge(position), edge(position)))) {
                root.draw(&TriangleMarker::new((x, bottom), 5, INK.filled()))?;
            }
            for (index, series) in self.series.iter().enumerate() {
                // Targets often move alike, and their lines would hide each other.
                let shift = index as i32 - self.series.len() as i32 / 2;
                let ends = series.steps.iter().skip(1).map(|&(position, _)| position).chain([self.length]);
                let treads: Vec<_> = series.steps.iter().zip(ends).collect();
                for stretch in treads.split(|((_, value), _)| value.is_none()).filter(|stretch| !stretch.is_empty()) {
                    let corners = stretch.iter().flat_map(|&(&(from, value), to)| {
                        let y = height(value.unwrap_or_default());
                        [from, to].map(|position| (edge(position) + shift, y + shift))
                    });
                    let mut line = thinned(corners);
                    // A lone run of a long history is narrower than a pixel.
                    line.extend(line.last().map(|&(x, y)| (x + 1, y)));
                    root.draw(&PathElement::new(line, pen(series, 2)))?;
                }
            }
            root.present()?;
        }

        let spots = self.spots();
        let reach = if self.length <= FEW { 0 } else { 2 };
        let starts: Vec<_> = spots.iter().map(|&position| edge(position) - reach).chain([right]).collect();
        let drawing = svg.split_once('>').and_then(|(_, rest)| rest.rsplit_once("</svg>")).unwrap_or_default().0;
        Ok(html! {
            figure.chart.wide[self.wide] {
                svg xmlns="http://www.w3.org/2000/svg" viewBox={"0 0 " (width) " " (bottom + 26)} role="group"
                    tabindex="0" aria-label={(self.title) ", " (self.subject)} {
                    (PreEscaped(drawing.replace(" opacity=\"1\"", "")))
                    text.subject x=(right) y="20" text-anchor="end" font-family="sans-serif" font-size="10" fill="#5C6675" {
                        (clip(&self.subject, 32))
                    }
                    g.spots fill-opacity="0" {
                        @for (&position, span) in spots.iter().zip(starts.windows(2)) {
                            @let Spot { link, text } = spot(position);
                            a href=(link) tabindex="-1" {
                                title { (text) }
                                rect x=(span[0]) y=(top) width=((span[1] - span[0]).max(2)) height=(bottom - top) {}
                            }
                        }
                    }
                }
            }
        })
    }

    /// Where each name of the legend goes. A lone line with no name needs none.
    fn legend(&self, width: i32) -> Vec<(Pixel, &Series)> {
        let (mut x, mut y) = (10, 38);
        let named = self.series.iter().filter(|series| !series.name.is_empty());
        let placed = named.map(|series| {
            let room = 28 + LETTER_WIDTH * series.name.chars().count().min(25) as i32;
            if x + room > width {
                (x, y) = (10, y + 16);
            }
            x += room;
            ((x - room, y), series)
        });
        placed.collect()
    }

    fn range(&self) -> std::ops::Range<f64> {
        let values =
            || self.series.iter().flat_map(|series| &series.steps).filter_map(|&(_, value)| value.map(bounded));
        let [low, high] = [f64::min, f64::max].map(|pick| values().reduce(pick).unwrap_or(0.0));
        // A least span keeps ticks of counts whole, and keeps a change of nothing much from filling the chart.
        let least = match () {
            () if self.percent => 1.0,
            () if values().all(|value| value.fract() == 0.0) => f64::max(5.0, high.abs() / 50.0),
            () => f64::max(1e-12, high.abs() / 50.0),
        };
        let pad = f64::max(least - (high - low), (high - low) * 0.16) / 2.0;
        if !self.percent && (0.0..pad).contains(&low) { -pad / 8.0..high + 2.0 * pad } else { low - pad..high + pad }
    }

    fn tick(&self, value: f64) -> String {
        let short = |value: f64| format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned();
        match value.abs() {
            ..1e-13 => if self.percent { "0%" } else { "0" }.to_owned(),
            _ if self.percent => format!("{}{}%", if value > 0.0 { "+" } else { "" }, short(value)),
            1e-3..1e3 => short(value),
            1e6..1e9 => short(value / 1e6) + "M",
            1e9..1e12 => short(value / 1e9) + "G",
            _ => figure(value),
        }
    }

    /// The positions that get a link, in order.
    fn spots(&self) -> Vec<usize> {
        if self.length <= FEW {
            return (0..self.length).collect();
        }
        let moves = self.series.iter().flat_map(|series| {
            let values = || series.steps.iter().filter_map(|&(_, value)| value);
            let mean = values().sum::<f64>() / values().count() as f64;
            let before = [None].into_iter().chain(series.steps.iter().map(|&(_, value)| value));
            before.zip(&series.steps).filter_map(move |(before, &(position, after))| match (before, after) {
                // Of the two sides of a spike, the one that leaves the usual level has the cause.
                (Some(before), Some(after)) => {
                    (before != after).then(|| (position, (after - before).abs() + (after - mean).abs() / 4.0))
                }
                (None, None) => None,
                _ => Some((position, f64::MIN_POSITIVE)),
            })
        });
        let failures = self.failures.iter().map(|span| (*span.start(), f64::INFINITY));
        let mut largest = BTreeMap::new();
        for (position, size) in moves.chain(failures).chain(self.edits.iter().map(|&position| (position, 0.0))) {
            if position < self.length {
                let best = largest.entry(position * SPOTS / self.length).or_insert((position, size));
                *best = if size > best.1 { (position, size) } else { *best };
            }
        }
        largest.into_values().map(|(position, _)| position).collect()
    }
}

fn pen(series: &Series, width: u32) -> ShapeStyle {
    SERIES[series.colour % SERIES.len()].stroke_width(width)
}

/// A value whose range plotters can divide without overflow.
fn bounded(value: f64) -> f64 {
    value.clamp(-1e100, 1e100)
}

fn fitted(label: String, letters: usize) -> String {
    if label.chars().count() <= letters { label } else { clip(&label, letters - 1) }
}

/// Joins spans of pixels that touch, and makes each at least two wide.
fn merged(spans: impl Iterator<Item = (i32, i32)>) -> Vec<(i32, i32)> {
    let mut merged: Vec<(i32, i32)> = Vec::new();
    for (from, to) in spans {
        match merged.last_mut() {
            Some(last) if from <= last.1 => last.1 = last.1.max(to),
            _ => merged.push((from, to.max(from + 2))),
        }
    }
    merged
}

/// The same picture in fewer corners: each column of pixels keeps its first, highest, lowest and last.
fn thinned(corners: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut line = Vec::new();
    for column in corners.collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
        let extremes = [column.first(), column.iter().min(), column.iter().max(), column.last()];
        for &next in extremes.into_iter().flatten() {
            let is_between = |a: Pixel, b: Pixel| {
                (a.1 == b.1 && b.1 == next.1) || (a.0 == b.0 && b.0 == next.0 && (b.1 - a.1) * (next.1 - b.1) >= 0)
            };
            match &mut line[..] {
                [.., last] if *last == next => {}
                [.., before, last] if is_between(*before, *last) => *last = next,
                _ => line.push(next),
            }
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn thinning_keeps_the_extremes_of_every_column(heights in prop::collection::vec(0..100i32, 1..400)) {
            let corners: Vec<Pixel> = heights.iter().enumerate().map(|(at, &y)| (at as i32 / 25, y)).collect();
            let line = thinned(corners.iter().copied());
            for column in corners.chunk_by(|a, b| a.0 == b.0).filter(|column| column.iter().any(|c| *c != column[0])) {
                let kept: Vec<_> = line.iter().filter(|corner| corner.0 == column[0].0).collect();
                prop_assert!(kept.len() <= 4);
                prop_assert_eq!(kept.iter().copied().min(), column.iter().min());
                prop_assert_eq!(kept.iter().copied().max(), column.iter().max());
            }
        }
    }

    #[test]
    fn a_spike_among_ten_thousand_noisy_runs_has_the_link() {
        let value = |at: usize| if at == 7_123 { 500.0 } else { 100.0 + (at % 7) as f64 };
        let series =
            Series { name: String::new(), colour: 0, steps: (0..10_000).map(|at| (at, Some(value(at)))).collect() };
        let spots = Chart { length: 10_000, series: vec![series], ..Chart::default() }.spots();
        assert!(spots.len() <= SPOTS && spots.contains(&7_123), "{spots:?}");
    }
}
