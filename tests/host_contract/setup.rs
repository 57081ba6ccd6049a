//! The installer and the doctor.

use std::fs;

use serde_json::Value;

use crate::contract::Machine;
use crate::support::sandbox::run;

pub fn the_promised_entries_are_installed_and_removed(machine: &mut Machine) {
    let folder = machine.sandbox.path("home").join(&machine.contract.folder);
    let report: Value = serde_json::from_str(&machine.install(&["--json"])).unwrap();
    let installed = &machine.contract.installed;
    assert_eq!(report["files"].as_array().unwrap().len(), installed.len());
    for (name, expected) in installed {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        match expected {
            Value::String(part) => assert!(text.contains(part), "{name}: {text}"),
            whole => assert_eq!(&serde_json::from_str::<Value>(&text).unwrap(), whole),
        }
    }

    let again = machine.install(&[]);
    assert_eq!(again.matches(" unchanged ").count(), installed.len());
    let status = machine.install(&["--status"]);
    assert_eq!(status.matches("runs from").count(), installed.len());

    machine.install(&["--uninstall"]);
    assert!(!folder.exists());
}

pub fn comments_are_kept_or_the_file_is_left_alone(machine: &mut Machine) {
    const THEIRS: &str = "// Mine\r\n{ /* a, b */\r\n\t\"url\": \"http://x/*y*/\" // last\r\n}\r\n";
    let contract = &machine.contract;
    let folder = machine.sandbox.path("home").join(&contract.folder);
    let name = contract.installed.keys().next_back().unwrap();
    let path = machine.sandbox.write(folder.join(name), THEIRS);
    let read = || fs::read_to_string(&path).unwrap();
    if !contract.allows_comments {
        let mut installer = machine
            .sandbox
            .command(env!("CARGO_BIN_EXE_maestro-install"));
        assert_eq!(run(installer.args(["--host", machine.host])).code, Some(1));
        return assert_eq!(read(), THEIRS);
    }
    for keeps_record in [true, false] {
        machine.install(&[]);
        let wired = read();
        assert!(
            wired.starts_with(&THEIRS.replace(" // last\r\n}\r\n", ", // last\r\n\t\"hooks\"")),
            "{wired}"
        );
        assert_eq!(machine.doctor()[0]["status"], "ok");
        if !keeps_record {
            machine
                .sandbox
                .sh("home", "PATH=/usr/bin:/bin rm -r .maestro/install");
        }
        machine.install(&["--uninstall"]);
        assert_eq!(read(), THEIRS);
    }
}

pub fn the_doctor_sees_the_wiring_and_the_last_event(machine: &mut Machine) {
    let contract = &machine.contract;
    let status_of = |name: &str| {
        let rows = machine.doctor();
        let row = rows.iter().find(|row| row["check"] == name).unwrap();
        row["status"].clone()
    };
    assert!(machine.doctor().is_empty(), "the host is not here yet");
    fs::create_dir_all(machine.sandbox.path("home").join(&contract.folder)).unwrap();
    assert_eq!(status_of("wired"), "problem");

    machine.install(&[]);
    let mut expected = vec!["wired"; contract.installed.len()];
    expected.push("executable");
    expected.extend(contract.doctor_rows.iter().map(String::as_str));
    expected.push("last fired");
    let rows = machine.doctor();
    let names: Vec<_> = rows.iter().map(|row| &row["check"]).collect();
    assert_eq!(names, expected);
    assert_eq!(status_of("wired"), "ok");
    assert_eq!(status_of("executable"), "ok");
    assert_eq!(status_of("last fired"), "warning");

    machine.send(&contract.stop, &contract.headless);
    assert_eq!(status_of("last fired"), "ok");
}
