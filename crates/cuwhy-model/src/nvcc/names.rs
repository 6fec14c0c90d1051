//! The names of nvcc's options. Source: `nvcc --help` of 12.0, 12.4, 12.8, 13.0 and 13.5; a test compares them.

/// The options that take a value, as (long, short).
const VALUED: &[(&str, &str)] = &[
    ("apply-controls", "apply-controls"),
    ("archive-options", "Xarchive"),
    ("archiver-binary", "arbin"),
    ("brief-diagnostics", "brief-diag"),
    ("cicc-options", "Xcicc"),
    ("compiler-bindir", "ccbin"),
    ("compiler-options", "Xcompiler"),
    ("compress-mode", "compress-mode"),
    ("cudadevrt", "cudadevrt"),
    ("cudafe-options", "Xcudafe"),
    ("cudart", "cudart"),
    ("default-stream", "default-stream"),
    ("define-macro", "D"),
    ("dependency-drive-prefix", "ddp"),
    ("dependency-file", "MF"),
    ("dependency-output", "MF"),
    ("dependency-target-name", "MT"),
    ("device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility"),
    ("device-stack-protector", "device-stack-protector"),
    ("diag-error", "diag-error"),
    ("diag-suppress", "diag-suppress"),
    ("diag-warn", "diag-warn"),
    ("dopt", "dopt"),
    ("drive-prefix", "dp"),
    ("entries", "e"),
    ("fatbin-options", "Xfatbin"),
    ("fdevice-sanitize", "fdevice-sanitize"),
    ("fdevice-time-trace", "fdevice-time-trace"),
    ("fdevice-time-trace-granularity", "fdevice-time-trace-granularity"),
    ("fmad", "fmad"),
    ("fmax-errors", "fmax-errors"),
    ("frandom-seed", "frandom-seed"),
    ("ftemplate-backtrace-limit", "ftemplate-backtrace-limit"),
    ("ftemplate-depth", "ftemplate-depth"),
    ("ftz", "ftz"),
    ("generate-code", "gencode"),
    ("gpu-architecture", "arch"),
    ("gpu-code", "code"),
    ("host-linker-script", "hls"),
    ("include-path", "I"),
    ("input-drive-prefix", "idp"),
    ("jump-table-density", "jtd"),
    ("keep-dir", "keep-dir"),
    ("libdevice-directory", "ldir"),
    ("library", "l"),
    ("library-path", "L"),
    ("linker-options", "Xlinker"),
    ("machine", "m"),
    ("maxrregcount", "maxrregcount"),
    ("nvlink-options", "Xnvlink"),
    ("nvprune-options", "Xnvprune"),
    ("Ofast-compile", "Ofc"),
    ("optimization-info", "opt-info"),
    ("optimize", "O"),
    ("options-file", "optf"),
    ("output-directory", "odir"),
    ("output-file", "o"),
    ("pre-include", "include"),
    ("prec-div", "prec-div"),
    ("prec-sqrt", "prec-sqrt"),
    ("ptxas-options", "Xptxas"),
    ("qpp-config", "qpp-config"),
    ("relocatable-device-code", "rdc"),
    ("run-args", "run-args"),
    ("sanitize", "sanitize"),
    ("split-compile", "split-compile"),
    ("split-compile-extended", "split-compile-extended"),
    ("static-global-template-stub", "static-global-template-stub"),
    ("std", "std"),
    ("stdlib", "stdlib"),
    ("system-include", "isystem"),
    ("target-directory", "target-dir"),
    ("threads", "t"),
    ("tile-preview", "tile-preview"),
    ("tileiras-options", "Xtileiras"),
    ("time", "time"),
    ("undefine-macro", "U"),
    ("version-ident", "dQ"),
    ("Werror", "Werror"),
    ("x", "x"),
];

/// The options that take none, as (long, short).
#[rustfmt::skip]
const SWITCHES: &[(&str, &str)] = &[
    ("allow-unsupported-compiler", "allow-unsupported-compiler"), ("augment-host-linker-script", "aug-hls"),
    ("clean-targets", "clean"), ("compile", "c"), ("compile-as-tools-patch", "astoolspatch"), ("concat", "concat"),
    ("cubin", "cubin"), ("cuda", "cuda"), ("debug", "g"), ("device-c", "dc"), ("device-debug", "G"),
    ("device-link", "dlink"), ("device-w", "dw"), ("disable-warnings", "w"), ("display-error-number", "err-no"),
    ("dlink-time-opt", "dlto"), ("dont-use-profile", "noprof"), ("dryrun", "dryrun"), ("enable-tile", "enable-tile"),
    ("expt-extended-lambda", "expt-extended-lambda"), ("expt-relaxed-constexpr", "expt-relaxed-constexpr"),
    ("extended-lambda", "extended-lambda"), ("extensible-whole-program", "ewp"),
    ("extra-device-vectorization", "extra-device-vectorization"), ("fatbin", "fatbin"),
    ("fdevice-syntax-only", "fdevice-syntax-only"), ("force-cl-env-setup", "force-cl-env-setup"),
    ("forward-unknown-opts", "forward-unknown-opts"),
    ("forward-unknown-to-host-compiler", "forward-unknown-to-host-compiler"),
    ("forward-unknown-to-host-linker", "forward-unknown-to-host-linker"), ("gen-opt-lto", "gen-opt-lto"),
    ("generate-dependencies", "M"), ("generate-dependencies-with-compile", "MD"), ("generate-dependency-targets", "MP"),
    ("generate-line-info", "lineinfo"), ("generate-nonsystem-dependencies", "MM"),
    ("generate-nonsystem-dependencies-with-compile", "MMD"), ("help", "h"), ("host-relocatable-link", "r"),
    ("jobserver", "jobserver"), ("keep", "keep"), ("keep-device-functions", "keep-device-functions"), ("lib", "lib"),
    ("link", "link"), ("list-gpu-arch", "arch-ls"), ("list-gpu-code", "code-ls"), ("lto", "lto"), ("ltoir", "ltoir"),
    ("m64", "m64"), ("no-compress", "no-compress"), ("no-device-link", "nodlink"),
    ("no-display-error-number", "no-err-no"), ("no-exceptions", "noeh"),
    ("no-host-device-initializer-list", "nohdinitlist"), ("no-host-device-move-forward", "nohdmoveforward"),
    ("objdir-as-tempdir", "objtemp"), ("optix-ir", "optix-ir"), ("preprocess", "E"), ("profile", "pg"),
    ("prune", "prune"), ("ptx", "ptx"), ("relocatable-link", "r"), ("relocatable-ptx", "reloc-ptx"),
    ("resource-usage", "res-usage"), ("restrict", "restrict"), ("run", "run"),
    ("safety-compatibility", "safety-compat"), ("save-temps", "save-temps"), ("shared", "shared"),
    ("simt-only", "simt-only"), ("skip-ptx-semantics-check", "skip-ptx-semantics-check"),
    ("source-in-ptx", "src-in-ptx"), ("tile-only", "tile-only"), ("tilebc", "tilebc"), ("tilecubin", "tilecubin"),
    ("tilefatbin", "tilefatbin"), ("use-local-env", "use-local-env"), ("use_fast_math", "use_fast_math"),
    ("utf-8", "utf-8"), ("verbose", "v"), ("verbose2", "v2"), ("version", "V"), ("Wconversion", "Wconversion"),
    ("Wdefault-stream-launch", "Wdefault-stream-launch"), ("Wext-lambda-captures-this", "Wext-lambda-captures-this"),
    ("Wmissing-launch-bounds", "Wmissing-launch-bounds"),
    ("Wno-deprecated-declarations", "Wno-deprecated-declarations"),
    ("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets"), ("Wreorder", "Wreorder"),
];

/// Options that begin like `-l` with a value attached, and are not.
pub const LOOKALIKES: &[&str] = &["lib", "lineinfo", "link", "lto", "ltoir"];

/// The options that say where nvcc stops, and so what it makes. Source: "Options for Specifying the Compilation Phase".
#[rustfmt::skip]
pub const JOBS: &[&str] = &[
    "c", "compile", "dc", "device-c", "dw", "device-w", "dlink", "device-link", "lib", "cuda", "ptx", "cubin", "fatbin",
    "optix-ir", "ltoir", "E", "preprocess", "dryrun",
];

/// The options whose values nvcc hands to another tool as they stand.
pub const PASS_THROUGH: &[&str] =
    &["Xarchive", "Xcicc", "Xcompiler", "Xcudafe", "Xfatbin", "Xlinker", "Xnvlink", "Xnvprune", "Xptxas", "Xtileiras"];

/// The short name of an option that takes a value.
pub fn short_name(name: &str) -> Option<&'static str> {
    VALUED.iter().find(|(long, short)| name == *long || name == *short).map(|(_, short)| *short)
}

/// Every option of nvcc's in both its spellings, with the dashes.
pub fn nvcc_spellings() -> impl Iterator<Item = String> {
    VALUED.iter().chain(SWITCHES).flat_map(|(long, short)| [format!("--{long}"), format!("-{short}")])
}
