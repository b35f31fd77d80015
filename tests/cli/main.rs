//! The `habeas` command, run as a user runs it.

mod audit;
mod bad_input;
mod batch;
mod bench;
mod bundles;
mod commands;
mod drivers;
mod folder;
mod formats;
mod hostile;
mod rerun;
mod slurm;
mod stage_two;
