//! Capture of small projects, in every form.
