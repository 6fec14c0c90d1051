"""The Windows rig: a Wine prefix, NVIDIA's real Windows toolkit, and our stand-in for Visual Studio."""

import shlex
import shutil
import subprocess
from pathlib import Path

from rig.cache import Recipe, locked, provide, run

SOURCES = Path(__file__).resolve().parent.parent / "windows"
TOOLSET = "14.38.33130"
SERVER_IDLE_SECONDS = 600

C_HEADERS = "assert corecrt crtdefs ctype limits math stddef stdint stdio stdlib string time"
CXX_HEADERS = "cassert cmath cstdarg cstddef cstdint cstdio cstdlib cstring new utility"
PROMPTS = {"vcvars32": "x86", "vcvars64": "x64", "vcvarsx86_amd64": "x86_amd64", "vcvarsamd64_x86": "amd64_x86"}


def texts(*patterns: str) -> tuple[str, ...]:
    """Sources as pins, so that editing one rebuilds what is made from it."""
    return tuple(file.read_text() for pattern in patterns for file in sorted(SOURCES.glob(pattern)) if file.is_file())


def mingw(source: str, output: Path, *options: str | Path, cpu: str = "x86_64") -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    run(f"{cpu}-w64-mingw32-gcc", "-O1", "-s", SOURCES / "programs" / source, "-o", output, *options)


def quietly(*command: str | Path) -> int:
    """Wine's services outlive the call that starts them, so they must inherit no pipe that somebody waits on."""
    null = subprocess.DEVNULL
    return subprocess.run(command, stdin=null, stdout=null, stderr=null, start_new_session=True).returncode


# Debian's Wine 8 has no preloader, so a heap at a random address may cover 0x7ffe0000, which Windows needs. About one
# process in 8,000 then dies in silence as it starts. `setarch -R` holds the heap still, where the system allows that.
WINE_SCRIPT = """\
#!/bin/sh
unset DISPLAY WAYLAND_DISPLAY TMPDIR XDG_RUNTIME_DIR
export WINEPREFIX={prefix} WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d'
setarch -R true 2>/dev/null && exec setarch -R {program} "$@"
exec {program} "$@"
"""


def build_wine(folder: Path) -> None:
    folder.mkdir()
    prefix = shlex.quote(str(folder / "prefix"))
    for name in ("wine", "wineserver"):
        (folder / name).write_text(WINE_SCRIPT.format(prefix=prefix, program=shutil.which(name) or name))
        (folder / name).chmod(0o755)
    run(folder / "wine", "wineboot", "--init")
    run(folder / "wineserver", "--wait")
    shim = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    if not shim.exists():
        mingw("bcryptprimitives.c", shim, "-shared")


def warm_wine() -> Path:
    """Returns the `wine` toolchain with its server running, which saves seconds on each call."""
    folder = provide(WINE)
    with locked("wineserver"):
        if quietly(folder / "wineserver", f"--persistent={SERVER_IDLE_SECONDS}") == 0:  # Else one is running.
            quietly(folder / "wine", "cmd", "/c", "exit")
    return folder


def build_programs(folder: Path) -> None:
    mingw("launch.c", folder / "launch.exe", "-municode")
    mingw("nvvm.c", folder / "nvvm64_20_0.dll", "-shared")
    mingw("nvvm.c", folder / "nvvm32_20_0.dll", "-shared", cpu="i686")
    mingw("stage.c", folder / "stage.exe", "-municode", folder / "nvvm64_20_0.dll")


def write_batch(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, newline="\r\n")


def build_visual_studio(folder: Path) -> None:
    home, root = folder / "backend", folder / "Community"
    (home / "exchange").mkdir(parents=True)
    shutil.copy(SOURCES / "msvc/cl.py", home)
    toolset = root / "VC/Tools/MSVC" / TOOLSET
    mingw("cl.c", home / "cl.exe", "-municode", f'-DHOME=L"Z:{home}"')
    mingw("msvc_runtime.c", home / "msvc_runtime.o", "-c")
    for library in ("libgcc.a", "libgcc_eh.a"):  # clang does not find Debian's MinGW by itself.
        (home / library).symlink_to(run("x86_64-w64-mingw32-gcc", f"-print-file-name={library}").strip())
    for tools in (toolset / f"bin/Host{host}/{target}" for host in ("x86", "x64") for target in ("x86", "x64")):
        tools.mkdir(parents=True)
        shutil.copy(home / "cl.exe", tools)
    include = shutil.copytree(SOURCES / "msvc/include", toolset / "include")
    for header in C_HEADERS.split():
        (include / f"{header}.h").write_text("#include <vcruntime.h>\n")
    for header in CXX_HEADERS.split():
        (include / header).write_text("#include <type_traits>\n")
    scripts = root / "VC/Auxiliary/Build"
    write_batch(scripts / "vcvarsall.bat", (SOURCES / "msvc/vcvarsall.bat").read_text())
    write_batch(scripts / "Microsoft.VCToolsVersion.default.txt", f"{TOOLSET}\n")
    for name, argument in PROMPTS.items():
        write_batch(scripts / f"{name}.bat", f'@call "%~dp0vcvarsall.bat" {argument} %*\n')
    for empty in (toolset / "lib/x86", toolset / "lib/x64"):
        empty.mkdir(parents=True)


WINE = Recipe(
    "wine",
    "a Wine prefix, and `wine` set up to use it",
    (WINE_SCRIPT, *texts("programs/bcryptprimitives.c")),
    build_wine,
)
PROGRAMS = Recipe("windows-programs", "launch.exe, and a stage that needs a DLL", texts("programs/*"), build_programs)
VISUAL_STUDIO = Recipe(
    "visual-studio",
    f"our stand-in for Visual Studio, with toolset {TOOLSET}",
    (C_HEADERS, CXX_HEADERS, *texts("programs/cl.c", "programs/msvc_runtime.c", "msvc/*.*", "msvc/include/*")),
    build_visual_studio,
    inner="Community",
)
