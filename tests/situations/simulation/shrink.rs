//! Cuts a failing plot down until nothing more can go.

use super::plot::Plot;
use super::stage::Stage;
use crate::audit::Fault;
use crate::support::story::{Actor, Step};

/// The smallest plot found that has a fault of the same kind, and that fault.
pub fn shrink(stage: &Stage, mut plot: Plot, mut fault: Fault) -> (Plot, Fault) {
    // A cut shifts the later candidates down, so the search goes on from the same place. It ends
    // when each candidate of the present plot has been tried.
    let (mut next, mut misses) = (0, 0);
    loop {
        let mut candidates = simpler_plots(&plot);
        if misses >= candidates.len() {
            return (plot, fault);
        }
        next %= candidates.len();
        let candidate = candidates.swap_remove(next);
        match stage.play(&candidate) {
            Err(found) if found.kind == fault.kind => (plot, fault, misses) = (candidate, found, 0),
            _ => (next, misses) = (next + 1, misses + 1),
        }
    }
}

fn simpler_plots(plot: &Plot) -> Vec<Plot> {
    let mut plots = Vec::new();
    let mut add = |change: &dyn Fn(&mut Plot)| {
        let mut simpler = plot.clone();
        change(&mut simpler);
        plots.push(simpler);
    };
    for index in (0..plot.steps.len()).rev() {
        add(&|plot| drop(plot.steps.remove(index)));
    }
    for index in 0..plot.before.len() {
        add(&|plot| drop(plot.before.remove(index)));
    }
    for index in 0..plot.layout.len() {
        add(&|plot| _ = plot.layout.remove(index));
    }
    if plot.is_attended {
        add(&|plot| plot.is_attended = false);
    }
    if plot.moved_to.is_some() {
        add(&|plot| plot.moved_to = None);
    }
    for (index, step) in plot.steps.iter().enumerate() {
        for simpler in simpler_steps(step) {
            add(&|plot| plot.steps[index] = simpler.clone());
        }
    }
    plots
}

fn simpler_steps(step: &Step) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut add = |change: fn(&mut Step)| {
        let mut simpler = step.clone();
        change(&mut simpler);
        steps.push(simpler);
    };
    if !step.meanwhile.is_empty() {
        add(|step| step.meanwhile.clear());
    } else if step.seconds.is_some() || step.background {
        add(|step| (step.seconds, step.background) = (None, false));
    }
    if step.unnamed {
        add(|step| step.unnamed = false);
    }
    if step.subagent.is_some() {
        add(|step| step.agent = step.subagent.take());
    }
    if step.by == Some(Actor::Subagent) {
        add(|step| step.by = None);
    }
    steps
}
