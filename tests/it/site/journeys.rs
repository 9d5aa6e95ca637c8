//! What a reader does, in a real browser.

use serde_json::json;
use wavegauge::record::{KernelResult, Status};

use super::browser::Browser;
use super::history::{commit, page, record, report, row, words};
use super::server::Server;
use crate::support::{Sandbox, case, has_llvm};

fn root(sandbox: &Sandbox) -> String {
    format!("file://{}/wavegauge-report/", sandbox.path().display())
}

#[test]
fn from_the_overview_to_the_version_and_the_code_that_cost_a_kernel_its_occupancy() {
    let Some(mut browser) = Browser::start().filter(|_| has_llvm(&[16, 19])) else { return };
    let sandbox = Sandbox::new();
    for version in ["19", "16"] {
        sandbox.ok(&["run", &case("outer_tile.ll"), "--target", "gfx90a", "--llvm", version]);
    }
    let none = report(&sandbox, &["--code", "0"]);
    assert!(
        !none.keys().any(|path| path.starts_with("diff/")) && none["run/1.html"].contains("wavegauge serve has it")
    );
    // 265 registers of gfx90a's 512 leave room for one wave, and 256 for two.
    assert!(words(page(&report(&sandbox, &[]), "kernel/")).contains("9 VGPRs fewer would make room for 2 waves"));

    let server = Server::start(&sandbox);
    for root in [root(&sandbox), server.url.clone()] {
        browser.open(&format!("{root}index.html"));
        browser.hover(".spots a", "LLVM 19");
        assert!(browser.texts(".tip")[0].contains("gfx90a"));
        browser.follow(".spots a", "LLVM 19");
        assert_eq!(browser.texts(".verdict strong"), ["Gate failed"]);
        browser.follow("#sortable .kernel", "outer_tile");
        assert!(browser.texts(".what")[0].contains("occupancy 4 → 1"));
        browser.follow("a.chip", "diff");
        let versions = browser.texts(".diff th");
        assert!(versions[0].starts_with("16.") && versions[1].starts_with("19."), "{versions:?}");
        assert!(browser.texts("ins").iter().any(|line| line.contains("v_accvgpr_write")));
        assert!(browser.texts("del").iter().any(|line| line.contains("s_waitcnt")));
        browser.follow(".switch a", "Code");
        assert!(browser.texts(".listing td").iter().any(|line| line.contains("s_endpgm")));
        browser.assert_no_faults(&root);
    }
    browser.follow(".bar a", "Runs");
    browser.type_into("[name=base]", "1");
    browser.type_into("[name=head]", "2");
    browser.leaving(|browser| browser.press("Enter", 13));
    assert!(browser.texts("#sortable .what")[0].contains("occupancy 1 → 4"));
}

#[test]
fn tables_sort_and_filter_and_the_buttons_and_keys_work() {
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Sandbox::new();
    record(
        &sandbox,
        &[
            commit(1, "One", vec![row("blur", 1000), row("fft", 1000), row("fft_big", 1000)]),
            commit(2, "Two", vec![row("blur", 1090), row("fft", 500), row("fft_big", 13_000)]),
        ],
    );
    report(&sandbox, &[]);
    browser.open(&format!("{}index.html", root(&sandbox)));
    browser.eval("document.querySelector('.chart svg').focus()");
    browser.press("ArrowLeft", 37);
    assert!(browser.texts(".tip")[0].contains("Two"));
    browser.click(".chart button", "Save");
    let saved = browser.downloaded();
    assert!(saved.starts_with("<svg") && saved.contains("<polyline") && saved.contains("geomean of s"));
    browser.eval("document.querySelector('.chart svg').focus()");
    browser.press("ArrowLeft", 37);
    browser.leaving(|browser| browser.press("Enter", 13));

    let kernels = |browser: &mut Browser| browser.texts("#sortable .kernel");
    browser.click("#sortable button", "cycles");
    assert_eq!(kernels(&mut browser), ["s/fft_big", "s/blur", "s/fft"]);
    browser.click("#sortable button", "cycles");
    browser.type_into("#filter", "FFT gfx");
    assert_eq!(kernels(&mut browser), ["s/fft", "s/fft_big"]);
    browser.leaving(|browser| drop(browser.call("Page.reload", json!({}))));
    assert_eq!(kernels(&mut browser), ["s/fft", "s/fft_big"], "the address keeps both");

    browser.click("#copy", "");
    let copied = browser.eval("navigator.clipboard.readText()");
    let review = sandbox.exits(1, &["gate", "1", "2", "--format", "markdown"]).stdout;
    assert!(copied.as_str().unwrap().contains("s/fft_big") && review.starts_with(copied.as_str().unwrap()), "{copied}");

    let background = |browser: &mut Browser| browser.eval("getComputedStyle(document.body).backgroundColor");
    let light = background(&mut browser);
    browser.click("#theme", "");
    browser.type_into(".bar input", "blur");
    browser.leaving(|browser| browser.press("Enter", 13));
    assert_eq!(kernels(&mut browser), ["s/blur"]);
    assert_ne!(background(&mut browser), light);
    browser.assert_no_faults(&root(&sandbox));
}

#[test]
fn markup_stays_text_and_every_page_fits_a_telephone() {
    const MARKUP: &str = r#""'></textarea></title></svg><b id=x>&lt;"#;
    let Some(mut browser) = Browser::start() else { return };
    let sandbox = Sandbox::new();
    let run = |number: u8| {
        let good = KernelResult {
            suite: MARKUP.into(),
            target: MARKUP.into(),
            samples: [(MARKUP.to_owned(), vec![f64::from(number)])].into(),
            notes: vec![MARKUP.to_owned()],
            ..row(MARKUP, 1000 * u64::from(number))
        };
        let bad = KernelResult { status: Status::Hang, message: Some(MARKUP.to_owned()), ..row(&"wide".repeat(99), 1) };
        let mut run = commit(number, MARKUP, vec![good, bad]);
        let commit = run.info.commit.as_mut().unwrap();
        (commit.author, commit.link) = (MARKUP.to_owned(), Some("javascript:void(0)".to_owned()));
        (run.info.label, run.info.llc_args) = (Some(MARKUP.to_owned()), vec![MARKUP.to_owned()]);
        run
    };
    record(&sandbox, &[run(1), run(2), run(3)]);
    browser.call(
        "Emulation.setDeviceMetricsOverride",
        json!({"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": false}),
    );
    for path in report(&sandbox, &[]).keys().filter(|path| path.ends_with(".html")) {
        browser.open(&format!("{}{path}", root(&sandbox)));
        assert_eq!(browser.eval("document.querySelectorAll('#x').length"), 0, "{path}");
        assert!(path.starts_with("suite/s-") || browser.texts("main")[0].contains(MARKUP), "{path}");
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{path}");
    }
    browser.assert_no_faults(&root(&sandbox));
}
