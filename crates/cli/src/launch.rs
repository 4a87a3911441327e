//! A launch file, with the arrays beside it.

use std::path::Path;

use planish_sim::{Argument, Array, Buffer, Launch, Statistics};

use crate::compile::note;
use crate::files::about;

/// Gives each array as it was read, and as the kernel gets it.
pub fn read_launch(path: &Path) -> Result<(Launch, Vec<Array>, Vec<Buffer>), String> {
    let text = std::fs::read_to_string(path).map_err(about(path))?;
    let (mut launch, names) = Launch::from_json(&text).map_err(about(path))?;
    let files = names.iter().map(|name| path.with_file_name(name));
    let read = |file: &Path| Array::parse(std::fs::read(file).map_err(about(file))?).map_err(about(file));
    let arrays: Vec<_> = files.map(|file| read(&file)).collect::<Result<_, _>>()?;
    for argument in &mut launch.arguments {
        if let Argument::Buffer(buffer) = *argument {
            *argument = Argument::Array { buffer, offset: 0, element: arrays[buffer].element() };
        }
    }
    let buffer = |(name, array): (_, &Array)| Buffer { name, data: array.data.clone(), tensor: Some(array.tensor()) };
    let buffers = names.into_iter().zip(&arrays).map(buffer).collect();
    Ok((launch, arrays, buffers))
}

pub fn warn_of_arguments(path: &Path, statistics: &Statistics) {
    statistics.doubts.iter().for_each(|doubt| note(&format!("warning: {}: {doubt}\n", path.display())));
}
