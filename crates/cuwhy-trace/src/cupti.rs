//! Finds CUPTI and subscribes to its callbacks. Layouts: cupti_callbacks.h.

use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::calls::{Arguments, Call, Kind};
use crate::driver::{self, Status, ask};
use crate::os::{self, Library};
use crate::{markers, sites, unobserved, variables, watch};

const DRIVER: u32 = 1;
const RUNTIME: u32 = 2;
const RESOURCE: u32 = 3;
const CONTEXT_DESTROY_STARTING: u32 = 2;
const MODULE_UNLOAD_STARTING: u32 = 7;
/// CUPTI 13.0 has a name for this id too, and enabling it slows every runtime call: a PyTorch step by 15%.
const INVALID: u32 = 0;
const ALREADY_SUBSCRIBED: Status = 39;
/// Above every callback id of the two APIs; CUPTI 13.0 has about 800.
const IDS: u32 = 2048;

/// The start of `CUpti_CallbackData`.
#[repr(C)]
struct Data {
    is_exit: u32,
    function_name: *const c_char,
    arguments: *const u8,
    status: *const Status,
    symbol: *const c_char,
    context: usize,
}

/// A call that the program is entering or leaving.
pub struct Event {
    pub call: &'static Call,
    pub arguments: Arguments,
    pub context: usize,
    symbol: *const c_char,
}

impl Event {
    /// The mangled name of the kernel that is being launched.
    pub fn kernel(&self) -> Option<String> {
        // SAFETY: for a launch, CUPTI gives null or a C string.
        matches!(self.call.kind, Kind::Launch(_)).then(|| unsafe { os::string(self.symbol) })?
    }
}

type Callback = extern "system" fn(usize, u32, u32, *const Data);

struct Subscription {
    handle: usize,
    enable: extern "system" fn(u32, usize, u32, u32) -> Status,
    /// By domain and id.
    calls: [Vec<Option<Call>>; 2],
}

static SUBSCRIPTION: OnceLock<Subscription> = OnceLock::new();

/// On failure, says why in the journal's word.
pub fn subscribe() -> Result<(), &'static str> {
    let mut why = "missing";
    for path in candidates() {
        match Library::load(&path).and_then(subscribe_to) {
            Some(0) => return Ok(()),
            Some(ALREADY_SUBSCRIBED) => return Err("taken"),
            _ => why = "refused",
        }
    }
    Err(why)
}

fn subscribe_to(library: Library) -> Option<Status> {
    // SAFETY: the signatures are those of cupti_callbacks.h.
    let (subscribe, name_of, enable) = unsafe {
        (
            library.function::<extern "system" fn(&mut usize, Callback, usize) -> Status>(c"cuptiSubscribe")?,
            library.function::<extern "system" fn(u32, u32, &mut *const c_char) -> Status>(c"cuptiGetCallbackName")?,
            library.function(c"cuptiEnableCallback")?,
        )
    };
    let mut handle = 0;
    let status = subscribe(&mut handle, callback, 0);
    if status == 0 {
        // SAFETY: CUPTI gave a C string.
        let call = |domain, id| Call::named(&unsafe { os::string(ask(|name| name_of(domain, id, name))?) }?);
        let calls =
            [DRIVER, RUNTIME].map(|domain| (0..IDS).map(|id| call(domain, id).filter(|_| id != INVALID)).collect());
        SUBSCRIPTION.get_or_init(|| Subscription { handle, enable, calls });
        for id in [CONTEXT_DESTROY_STARTING, MODULE_UNLOAD_STARTING] {
            enable(1, handle, RESOURCE, id);
        }
    }
    Some(status)
}

/// Each watched call costs about a microsecond, so those that the driver's log makes up for are left out.
pub fn start_watching(has_log: bool) {
    let modules = os::modules();
    let is_loaded = |name: &str| modules.iter().any(|module| module.path.ends_with(name));
    // PyTorch checks its own calls, and this runtime leaves the limits of launches and fills to the driver.
    let is_checked = is_loaded("libc10_cuda.so") && is_loaded("libcudart.so.13");
    let is_double = |call: &Call| is_checked && call.in_runtime && matches!(call.kind, Kind::Launch(_) | Kind::Fill);
    set_watched(true, |call| call.kind != Kind::ReadError && !(has_log && (call.is_routine() || is_double(call))));
}

pub fn set_watched(watched: bool, which: impl Fn(&Call) -> bool) {
    let Some(subscription) = SUBSCRIPTION.get() else { return };
    for (domain, calls) in [DRIVER, RUNTIME].into_iter().zip(&subscription.calls) {
        for (id, _) in (0..).zip(calls).filter(|(_, call)| call.as_ref().is_some_and(&which)) {
            (subscription.enable)(watched.into(), subscription.handle, domain, id);
        }
    }
}

extern "system" fn callback(_: usize, domain: u32, id: u32, data: *const Data) {
    unobserved(|| match (domain, id) {
        // SAFETY: `CUpti_ResourceData` starts with the context.
        (RESOURCE, CONTEXT_DESTROY_STARTING) => markers::forget(unsafe { *data.cast() }),
        (RESOURCE, MODULE_UNLOAD_STARTING) => sites::forget(),
        (DRIVER | RUNTIME, _) => {
            let calls = SUBSCRIPTION.get().map(|subscription| &subscription.calls[domain as usize - 1]);
            let Some(Some(call)) = calls.and_then(|calls| calls.get(id as usize)) else { return };
            // SAFETY: these domains pass `CUpti_CallbackData`, and the event ends with this callback.
            let (data, arguments) = unsafe { (&*data, Arguments::new((*data).arguments)) };
            let event = Event { call, arguments, context: data.context, symbol: data.symbol };
            if data.is_exit == 0 {
                watch::enter(&event);
            } else {
                // SAFETY: on exit it points to the status; every watched call returns one.
                watch::exit(&event, unsafe { data.status.as_ref() }.copied().unwrap_or(0));
            }
        }
        _ => {}
    });
}

pub fn loaded() -> Option<PathBuf> {
    os::modules().into_iter().map(|module| module.path).find(|path| is_cupti(path))
}

/// A second copy of CUPTI must not enter the process, so the program's own comes first: the one that it has loaded,
/// then one that its Python environment would load later.
fn candidates() -> Vec<PathBuf> {
    if let Some(loaded) = loaded() {
        return vec![loaded];
    }
    let modules: Vec<PathBuf> = os::modules().into_iter().map(|module| module.path).collect();
    let mut sites: Vec<&Path> =
        modules.iter().filter_map(|path| path.ancestors().find(|folder| folder.ends_with("site-packages"))).collect();
    sites.sort();
    sites.dedup();
    let packages = sites.iter().flat_map(|site| children(&site.join("nvidia")).chain([site.join("torch")]));
    let folders = packages.flat_map(|package| ["lib", "bin", "bin/x86_64"].map(|folder| package.join(folder)));
    let mut found: Vec<PathBuf> = folders.flat_map(|folder| children(&folder)).filter(|path| is_cupti(path)).collect();
    let own = found.len();
    found.extend(std::env::split_paths(&std::env::var_os(variables::CUPTI).unwrap_or_default()));
    found.retain(|path| path.is_absolute());
    // The release that matches the driver knows all its calls.
    let matching = format!(".so.{}", driver::get().version().unwrap_or(0) / 1000);
    if let Some(others) = found.get_mut(own..) {
        others.sort_by_key(|path| !path.to_string_lossy().contains(&matching));
    }
    found
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_cupti(path: &Path) -> bool {
    crate::is_cupti(&path.file_name().unwrap_or_default().to_string_lossy())
}
