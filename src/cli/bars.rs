//! Progress bars, on standard error when it is a terminal.

use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::capture::Input;
use crate::pipeline::{Progress, Stage};

/// One bar, which shows the latest stage to have begun.
pub(super) struct Bars(Mutex<Option<(Stage, ProgressBar)>>);

impl Bars {
    /// Shows the progress of `work` on `input`, and leaves nothing behind.
    pub(super) fn during<T>(input: &Input, work: impl FnOnce(Progress) -> T) -> T {
        let bars = Bars(Mutex::new(None));
        // The user's own build is writing to the terminal.
        let is_quiet = |stage| stage == Stage::Capture && matches!(input, Input::Command(_));
        work(&|stage, done, total| {
            if !is_quiet(stage) {
                bars.update(stage, done, total);
            }
        })
    }

    fn update(&self, stage: Stage, done: usize, total: usize) {
        let mut current = self.0.lock().expect("drawing does not panic");
        current.take_if(|(shown, _)| *shown < stage);
        let (shown, bar) = current.get_or_insert_with(|| {
            let counted = match stage {
                Stage::Capture => None,
                Stage::Compile => Some("units"),
                Stage::Analyse => Some("functions"),
                Stage::Reproduce => Some("candidates"),
            };
            (stage, bar(stage.name(), counted))
        });
        if *shown == stage {
            bar.set_length(total as u64);
            bar.set_position(bar.position().max(done as u64));
        }
    }
}

/// A bar that clears itself when dropped; a spinner, if nothing is `counted`.
pub(super) fn bar(title: &str, counted: Option<&str>) -> ProgressBar {
    let middle = counted.map_or("{spinner}".to_owned(), |noun| format!("[{{bar:30}}] {{pos}}/{{len}} {noun}"));
    let template = format!("{{prefix:>10.cyan.bold}} {middle} {{elapsed}}");
    let style = ProgressStyle::with_template(&template).expect("the template is valid").progress_chars("=> ");
    let bar = ProgressBar::new(0).with_style(style).with_prefix(title.to_owned());
    // Dropping a ticking bar waits for its thread, which a pipe has no use for.
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
