//! Faults that no fork leads to: behind a checksum, or through values that have no terms.

use super::{Marked, check_c};
use crate::exec::{Approach, Outcome};

const SIGNED_FORMAT: &str = r#"static const int steps[4] = {1, 2, 4, 8};
    int main(void) {
        unsigned char header[400], index;
        unsigned sum = 1;
        if (fread(header, sizeof header, 1, stdin) != 1) return 1;
        for (int i = 0; i < 400; i++) sum = (sum * 31 + header[i]) ^ (sum >> 7);
        if (sum != SUM || fread(&index, 1, 1, stdin) != 1) return 1;
        return steps[index]; // reach: out-of-bounds
    }"#;

/// The program, and a file that it accepts.
fn signed_format() -> (Marked, Vec<u8>) {
    let mut file: Vec<u8> = (0..400).map(|at| (at * 7) as u8).collect();
    let sum = file.iter().fold(1u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()) ^ sum >> 7);
    file.push(2);
    (Marked::new("main.c", &SIGNED_FORMAT.replace("SUM", &format!("{sum}u"))), file)
}

#[test]
fn a_sample_gets_past_a_checksum() {
    let (mut marked, file) = signed_format();
    marked.samples = vec![b"another format".to_vec(), file.clone()];
    assert_eq!(marked.check(marked.main())[0].stdin[..400], file[..400]);
}

#[test]
fn a_miss_says_where_runs_turned_away() {
    let (marked, _) = signed_format();
    let Outcome::Missed(miss) = &marked.outcomes(marked.main())[0] else { panic!("the checksum was guessed") };
    let test = marked.text.lines().position(|line| line.contains("if (sum")).unwrap() + 1;
    assert!(
        matches!(&miss.approach, Approach::Near { place, .. } if place.ends_with(&format!("main.c:{test}"))),
        "{miss}"
    );
}

#[test]
fn a_divisor_that_went_through_a_float() {
    check_c(
        r#"int main(void) {
            unsigned char header[2];
            if (fread(header, 2, 1, stdin) != 1 || header[0] != 'W' || header[1] == 0) return 1;
            int width = (255 - header[1]) * 0.4;
            return 640 / width; // reach: division-by-zero
        }"#,
    );
}

#[test]
fn a_file_is_not_also_a_folder() {
    check_c(
        r#"int main(void) {
            if (fopen("data", "r") && fopen("data/index", "r")) assert(0); // open: assertion-failure
        }"#,
    );
}
