//! Traces that `tools/gpu/check --record` took on a GPU. Each file starts with what its program expects.

use std::path::Path;

use cuwhy_testkit::Sandbox;
use serde_json::{Value, json};

use crate::{report, run, says};

fn holds(key: &str, value: &Value, expected: &Value, report: &Value) -> bool {
    let first = &report["findings"][0];
    let texts = |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
    match key {
        "faulty" => {
            let errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
            errors.count() == usize::from(value == true) && first.is_null() == expected["cause"].is_null()
        }
        "says" => texts(value).iter().all(|text| says(report, text)),
        "kernel" => says(&first[key], value.as_str().unwrap()),
        "suspects" => texts(&first[key]).iter().filter_map(|name| name.split('(').next()).eq(texts(value)),
        "location" | "kernel_location" => {
            let file = first[key]["file"].as_str().and_then(|file| file.rsplit('/').next());
            json!([file, first[key]["line"]]) == *value
        }
        "launches" | "status" => report[key] == *value,
        _ => first[key] == *value,
    }
}

#[test]
fn every_recorded_program_gets_its_report() {
    let (sandbox, root) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let programs =
        ["faulty", "healthy"].map(|kind| std::fs::read_dir(root.join("../../tools/gpu").join(kind)).unwrap());
    let mut wrong = Vec::new();
    for program in programs.into_iter().flatten() {
        let trace = root.join("tests/traces").join(program.unwrap().file_name()).with_extension("json");
        let text = std::fs::read(&trace).unwrap_or_else(|_| panic!("record {} with tools/gpu/check", trace.display()));
        let expected = &serde_json::from_slice::<Value>(&text).unwrap()["expected"];
        let (_, report) = report(run(&sandbox, "--format json --replay").arg(&trace));
        let missed = expected.as_object().unwrap().iter().filter(|(key, value)| !holds(key, value, expected, &report));
        wrong.extend(missed.map(|(key, value)| format!("{}: {key} is not {value}", trace.display())));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The errors in a run of `torch_late_label.py` for which an H100 gave error 719, after `change` to its trace.
fn errors_of_719(change: impl FnOnce(&mut Value)) -> Vec<Value> {
    let mut trace: Value = serde_json::from_str(include_str!("../traces/torch_late_label.719.json")).unwrap();
    change(&mut trace);
    let sandbox = Sandbox::new();
    sandbox.write("trace.json", trace.to_string());
    let (_, report) = report(&mut run(&sandbox, "--format json --replay trace.json"));
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error").cloned().collect()
}

/// Adds a process whose assert the driver reports as one.
fn add_rank(trace: &mut Value, kernel: Option<&str>) {
    let processes = trace["run"]["processes"].as_array_mut().unwrap();
    let mut rank = processes[0].clone();
    (rank["id"], rank["failures"][0]["code"]) = (json!(1), json!(710));
    if let Some(name) = kernel {
        rank["failures"][0]["fault"]["suspects"][0]["kernels"] = json!([{"symbol": name, "name": name}]);
    }
    processes.push(rank);
}

#[test]
fn error_719_is_an_assert_if_the_kernel_printed_one() {
    let causes = |errors: Vec<Value>| Value::from_iter(errors.iter().map(|error| error["cause"].clone()));
    let errors = errors_of_719(|_| ());
    assert!(says(&errors[0]["kernel"], "nll_loss_forward") && says(&errors[0], "Keep every label"), "{errors:#?}");
    assert!(says(&errors[0]["explains"][1], "t < n_classes"), "{errors:#?}");
    assert_eq!((&errors[0]["code"], &errors[0]["certainty"]), (&json!(719), &json!("certain")));
    assert_eq!(causes(errors), json!(["kernel.assert"]));

    assert_eq!(causes(errors_of_719(|trace| trace["run"]["status"] = json!(0))), json!([]));
    assert_eq!(causes(errors_of_719(|trace| add_rank(trace, None))), json!(["kernel.assert"]));
    let claimed = errors_of_719(|trace| add_rank(trace, Some("other")));
    assert_eq!(causes(claimed), json!(["kernel.illegal-address", "kernel.assert"]));
    assert_eq!(causes(errors_of_719(|trace| trace["transcript"] = json!([]))), json!(["kernel.illegal-address"]));
}
