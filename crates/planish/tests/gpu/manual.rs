//! Tables of the manual that are made from the code. `BLESS=1` rewrites them.

use std::path::Path;

use libtest_mimic::Failed;

/// Checks that a page ends with this table, which is known by its heading.
pub fn ends_with(page: &str, table: &str) -> Result<(), Failed> {
    let path = Path::new("../../docs").join(page);
    let text = std::fs::read_to_string(&path)?;
    let start = table.lines().next().and_then(|heading| text.find(heading)).ok_or("the page has no such table")?;
    planish_testing::expect(&path, &text[..start], table);
    Ok(())
}
