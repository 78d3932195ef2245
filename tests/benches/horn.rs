//! `speclens check` beside z3's Spacer, on every .smt2 file below a directory.
//!
//!     cargo bench --bench horn -- DIRECTORY [--timeout SECONDS] [--every N] [--plot FILE.svg]
//!
//! Each subdirectory is a track. The two programs run one after the other, and times and limits
//! are CPU seconds, so that other load has little effect. `SPECLENS_Z3` names z3.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

use clap::Parser;
use wait4::Wait4;

const SOLVERS: [(&str, &str); 2] = [("speclens", "#0072b2"), ("z3", "#d55e00")];
/// Times below this are mostly the start of a process.
const MIN_SECONDS: f64 = 0.005;
/// A file counts for the speed-up if one solver needs this long.
const TRIVIAL_SECONDS: f64 = 0.1;

#[derive(Parser)]
struct Arguments {
    directory: Option<PathBuf>,
    #[arg(long, default_value_t = 5)]
    timeout: u32,
    /// Take only every Nth file
    #[arg(long, default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Write a cactus plot here
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

struct Run {
    /// `None` unless every check was answered in time.
    verdicts: Option<Vec<String>>,
    /// The time limit, if it was not solved.
    seconds: f64,
    megabytes: f64,
}

/// Ours, then z3's.
type RunPair = [Run; 2];

fn main() -> io::Result<ExitCode> {
    let arguments = Arguments::parse();
    let Some(directory) = &arguments.directory else {
        eprintln!("skipped: this benchmark needs a directory of Horn files");
        return Ok(ExitCode::SUCCESS);
    };
    let (limit, z3) = (arguments.timeout, env::var_os("SPECLENS_Z3").unwrap_or("z3".into()));
    let (mut tracks, mut disagreements) = (BTreeMap::<String, Vec<RunPair>>::new(), 0);
    for file in list_files(directory)?.iter().step_by(arguments.every.get()) {
        let mut ours = limit_cpu_time(env!("CARGO_BIN_EXE_speclens").as_ref(), limit);
        ours.args([
            "check",
            "--no-cache",
            "--jobs",
            "1",
            "--backend",
            "builtin",
            "--timeout",
            &(60 * limit).to_string(),
        ])
        .arg(file);
        // Certification must not fall back to z3.
        ours.env("SPECLENS_Z3", "/nonexistent");
        let mut theirs = limit_cpu_time(&z3, limit);
        theirs.arg("fp.engine=spacer").arg(file);
        let pair = [measure(ours, limit)?, measure(theirs, limit)?];

        let differ =
            matches!(&pair.each_ref().map(|run| &run.verdicts), [Some(a), Some(b)] if a != b);
        disagreements += usize::from(differ);
        let note = if differ { " DISAGREE" } else { "" };
        eprintln!("{:7.3} {:7.3} {}{note}", pair[0].seconds, pair[1].seconds, file.display());
        let track = file.parent().and_then(Path::file_name).unwrap_or_default();
        tracks.entry(track.to_string_lossy().into()).or_default().push(pair);
    }

    println!(
        "| track | files | solved | by z3 | speed-up | peak MB | z3's | files where z3 uses less |"
    );
    println!("|:--|--:|--:|--:|--:|--:|--:|--:|");
    tracks.iter().for_each(|(track, pairs)| println!("| {track} | {} |", format_row(pairs)));
    if let Some(path) = arguments.plot {
        fs::write(path, plot_cactus(&Vec::from_iter(tracks.values().flatten()), limit.into()))?;
    }
    Ok(ExitCode::from(u8::from(disagreements > 0)))
}

fn list_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        match entry?.path() {
            path if path.is_dir() => files.extend(list_files(&path)?),
            path if path.extension() == Some("smt2".as_ref()) => files.push(path),
            _ => {}
        }
    }
    files.sort();
    Ok(files)
}

fn limit_cpu_time(program: &OsStr, limit: u32) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -t {limit}; exec \"$@\""), "sh"]).arg(program);
    command
}

fn measure(mut command: Command, limit: u32) -> io::Result<Run> {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let output = io::read_to_string(child.stdout.take().expect("piped"))?;
    let usage = child.wait4()?.rusage;
    let seconds = (usage.utime + usage.stime).as_secs_f64();

    let answers =
        output.lines().filter(|line| ["sat", "unsat", "unknown", "timeout"].contains(line));
    let verdicts: Vec<String> = answers.map(str::to_owned).collect();
    let is_solved = seconds <= limit.into()
        && !verdicts.is_empty()
        && verdicts.iter().all(|word| word.ends_with("sat"));
    Ok(Run {
        verdicts: is_solved.then_some(verdicts),
        seconds: if is_solved { seconds } else { limit.into() },
        megabytes: usage.maxrss as f64 / f64::from(1 << 20),
    })
}

fn format_row(pairs: &[RunPair]) -> String {
    let [solved, theirs] =
        [0, 1].map(|side| pairs.iter().filter(|pair| pair[side].verdicts.is_some()).count());
    let [peak, their_peak] =
        [0, 1].map(|side| pairs.iter().map(|pair| pair[side].megabytes).fold(0.0, f64::max));
    let counts = |pair: &&RunPair| {
        pair.iter().any(|run| run.verdicts.is_some())
            && pair.iter().any(|run| run.seconds >= TRIVIAL_SECONDS)
    };
    let logarithms: Vec<f64> = pairs
        .iter()
        .filter(counts)
        .map(|[a, b]| (b.seconds.max(MIN_SECONDS) / a.seconds.max(MIN_SECONDS)).ln())
        .collect();
    let speed_up = match logarithms.len() {
        0 => "-".to_owned(),
        count => {
            format!("{:.1}x on {count}", (logarithms.iter().sum::<f64>() / count as f64).exp())
        }
    };
    let heavier = pairs.iter().filter(|[ours, theirs]| ours.megabytes > theirs.megabytes).count();
    format!(
        "{} | {solved} | {theirs} | {speed_up} | {peak:.0} | {their_peak:.0} | {heavier}",
        pairs.len()
    )
}

/// How many files each solver answers within a given time per file, on a logarithmic scale.
fn plot_cactus(pairs: &[&RunPair], limit: f64) -> String {
    const MIN_PLOTTED_SECONDS: f64 = 0.001;
    let (left, right, top, bottom) = (70.0, 620.0, 20.0, 350.0);
    let x = |count: usize| left + (right - left) * count as f64 / pairs.len().max(1) as f64;
    let y = |seconds: f64| {
        bottom
            - (bottom - top)
                * (seconds.clamp(MIN_PLOTTED_SECONDS, limit) / MIN_PLOTTED_SECONDS).ln()
                / (limit / MIN_PLOTTED_SECONDS).ln()
    };
    let label = |x: f64, y: f64, anchor: &str, fill: &str, text: &str| {
        format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}' fill='{fill}'>{text}</text>\n")
    };
    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 400' font-family='sans-serif' font-size='13'>
<rect width='640' height='400' fill='white'/>\n".to_owned();
    for seconds in
        (-3..4).map(|power| 10f64.powi(power)).filter(|&seconds| seconds < limit).chain([limit])
    {
        _ = writeln!(svg, "<path d='M{left} {:.1}H{right}' stroke='#ddd'/>", y(seconds));
        svg += &label(left - 8.0, y(seconds) + 4.0, "end", "#333", &format!("{seconds} s"));
    }
    for count in (0..=5).map(|fifths| pairs.len() * fifths / 5) {
        svg += &label(x(count), bottom + 18.0, "middle", "#333", &count.to_string());
    }
    svg += &label(
        (left + right) / 2.0,
        bottom + 40.0,
        "middle",
        "#333",
        "files solved within that time each",
    );
    for (side, (name, colour)) in SOLVERS.into_iter().enumerate() {
        let solved = pairs.iter().map(|pair| &pair[side]).filter(|run| run.verdicts.is_some());
        let mut times: Vec<f64> = solved.map(|run| run.seconds).collect();
        times.sort_by(f64::total_cmp);
        let points = Vec::from_iter(
            times.iter().zip(1..).map(|(&time, count)| format!("{:.1},{:.1}", x(count), y(time))),
        );
        let dashes = ["none", "6 3"][side];
        _ = writeln!(
            svg,
            "<polyline points='{}' fill='none' stroke='{colour}' stroke-width='2' stroke-dasharray='{dashes}'/>",
            points.join(" ")
        );
        let legend = format!("{name} ({}): {} solved", ["solid", "dashed"][side], times.len());
        svg += &label(left + 12.0, top + 20.0 + 18.0 * side as f64, "start", colour, &legend);
    }
    svg + "</svg>\n"
}
