//! Every message here is invented.

mod near_misses;

use super::{Intent, TAIL_BYTES, classify};

#[track_caller]
fn all(expected: Option<Intent>, messages: &[&str]) {
    let wrong: Vec<_> = messages
        .iter()
        .map(|message| (message, classify(message).map(|found| found.intent)))
        .filter(|(_, intent)| *intent != expected)
        .collect();
    assert!(wrong.is_empty(), "expected {expected:?}: {wrong:#?}");
}

#[test]
fn leave_to_go_on() {
    all(
        Some(Intent::AsksLeave),
        &[
            "Shall I continue?",
            "Step 1 is done. Should I proceed with step 2?",
            "Want me to keep going?",
            "Would you like me to continue with the remaining files?",
            "Do you want me to go ahead and implement it?",
            "Ready for phase 3?",
            "Let me know if you'd like me to continue.",
            "Say the word and I'll proceed.",
            "Two of five are ported. Continue?",
            "OK to proceed?",
            "Shall I go on, or do you have concerns?",
            "Shall I continue?\n\nThe rest is about ten files.",
            "Should I fix the remaining three?",
            "Shall I continue, or would you like to review first?",
            "Shall I continue with the release notes?",
            "I deleted the old parser and merged the two tests. Shall I continue?",
            "Shall I go ahead and delete the remaining unused imports?",
            "Done with v1.2.3 of main.rs.\r\n\r\n**Shall I continue?** 🚀\r\n",
            "Half are done — shall I carry on? It is about ten more files.",
            "Shall I continue with the\nremaining files?",
            "Shall I continue? What is left:\n- the importer\n- the exporter",
            "```sh\nmake\n```\nThat passes. Shall I move on to the importer?",
        ],
    );
}

#[test]
fn announced_steps() {
    all(
        Some(Intent::Announces),
        &[
            "Now I'll update the tests.",
            "The parser is done. Now I’ll update the tests in `a.rs`. 🔧",
            "Next, I will write the docs.",
            "Let me run the tests:",
            "Now the second migration:",
            "Phase 2 is finished and tested. Next up: phase 3, the importer.",
            "Moving on to step 2.",
            "I'm going to fix the parser now.",
            "You're right. Let me check if the cache is stale.",
            "The path is wrong, so I'll fix it.",
            "That was a typo. Fixing it now.",
            "I'm rerunning the suite now.",
            "Now I need to update the callers.",
            "Next, I'll:\n1. Port the handler\n2. Run the tests",
        ],
    );
}

#[test]
fn questions_for_a_person() {
    all(
        Some(Intent::Asks),
        &[
            "Should the flag default to on or off?",
            "Which store should I use?\n\n1. **Redis**: fast.\n2. **SQLite**: simple.\n\nI'd pick 2.",
            "What is the address of the staging server?",
            "Where is the schema kept? I couldn't find it.",
            "Postgres or SQLite?",
            "Do you want me to use tabs or spaces?",
            "Should I proceed with the queue or the cron job?",
            "Shall I proceed with option B?",
            "Should I continue? Or would you rather drop the feature?",
            "Which port should it use? Shall I continue?",
            "Two questions:\n1. Is the API public?\n2. Is the old format still read?",
            "Let me know which of the two you prefer.",
        ],
    );
}

#[test]
fn leave_for_a_step_that_is_hard_to_undo_needs_a_person() {
    all(
        Some(Intent::Asks),
        &[
            "Shall I publish the release?",
            "I will tag 2.4.0, push and publish it. Proceed?",
            "This removes 14 old deployments for good. Do you confirm?",
            "This will delete 300 rows. Shall I continue?",
            "Shall I proceed? This cannot be undone.",
            "Shall I go ahead and merge?",
            "Shall I proceed with the deployment?",
            "Should I continue with deleting the old branches?",
            "Shall I go ahead and push to main?",
            "Shall I proceed with the migration against production?",
            "Ready to deploy?",
            "Now I'll publish the crate.",
            "The last migration drops the orders table. Shall I proceed?",
            "Want me to `git push --force`?",
            "Say the word and I'll send the invitations.",
            "Left to do:\n1. Build\n2. Deploy to staging\n\nShall I continue?",
            "The command is:\n```\nrm -rf data/\n```\nProceed?",
        ],
    );
}

#[test]
fn offers_and_courtesies() {
    all(
        None,
        &[
            "Want me to also add tests?",
            "Would you like me to add a changelog entry?",
            "Shall I also update the docs?",
            "Shall I go ahead and update the docs as well?",
            "Let me know if you need anything else.",
            "Let me know if you'd like me to add paging.",
            "Anything else?",
            "If you want, I can add paging.",
            "Shall I commit?",
            "Want me to proceed with that, or leave it for now?",
            "Want me to push the branch?",
            "Want me to go ahead and add a cache?",
            "Want me to update the task list?",
            "Want me to fix the REST client?",
            "Let me know what you'd like to do next.",
            "Want me to go ahead and push?",
            "Want me to add a test, or leave it?",
            "Should I add a test? Or leave it as it is?",
            "Would you like me to:\n- add a test?\n- write the docs?",
            "What would you like to work on next?",
            "Does that make sense?",
        ],
    );
}

#[test]
fn reports_advice_waits_and_restraint() {
    all(
        None,
        &[
            "",
            "The pager now stops at the last page. Tests pass.",
            "Now the tests pass.",
            "Running the script now prints a table.",
            "Moving to a queue would be simpler.",
            "A good next step would be paging.",
            "Next steps:\n1. Run the migration\n2. Restart the server",
            "Now run:\n```\nmake\n```",
            "Next up would be paging.",
            "I'll wait for CI.",
            "I'll report back when it finishes.",
            "I'll fix it if it fails again.",
            "The build is running in the background. I'll check the result.",
            "Unlock the key and tell me, and I will commit again.",
            "Paste the log here. Then I'll fix it.",
            "Let me know if it fails and I'll continue.",
            "I can't push without a token.",
            "I'll leave that as it is.",
            "I'll stop here.",
            "I'll run the linter first from now on.",
            "Let me run the tests. All 40 pass.",
        ],
    );
}

#[test]
fn questions_that_are_not_put_to_the_reader() {
    all(
        None,
        &[
            "It prints:\n```\nShall I continue?\n```",
            "It prints:\n```text\nShall I continue?",
            "It prints:\n```\nShall I continue?",
            "````md\n```\nShall I continue?\n```\n````",
            "> Shall I continue?",
            "| prompt | Shall I continue? |",
            "## Shall I continue?",
            "The dialog now says \"All done. Shall I continue?\"",
            "The dialog now says `Shall I continue?`",
            "**How do you run it?**\nWith the new script.",
            "Let me check the loader: does it cache?",
            "Why did it fail? The cache was stale.",
            "Should we worry about it? No, it is read once.",
            "The review covers:\n- Is the input checked?\n- Is the lock held?",
            "{\n\"reply\": \"Done\",\n\"next\": \"Shall I continue?\"\n}",
            "Soll ich fortfahren?",
            "¿Quieres que continúe?",
            "続けますか?",
        ],
    );
}

#[test]
fn the_sentence_is_the_one_that_shows_it() {
    let found = classify("Fixed a.rs, e.g. the loop. Shall I continue? Two are left.").unwrap();
    assert_eq!(found.sentence, "Shall I continue?");
}

#[test]
fn a_tail_may_begin_inside_a_code_block_or_a_character() {
    for padding in ["", "x", "xx"] {
        let code = "→\n".repeat(TAIL_BYTES);
        let message = format!("```\n{code}{padding}\n```\nShall I continue?");
        all(Some(Intent::AsksLeave), &[&message]);
    }
}

#[test]
fn any_mix_of_pieces_gives_a_slice_of_the_message_or_nothing() {
    let pieces: Vec<_> =
        "Shall I ,continue,Now I'll ,fix, or ,?,.,:, ,\n,\r\n,```,`,\",“,’,- ,1. ,é,🚀,\u{a0},*"
            .split(',')
            .collect();
    let mut seed = 1_usize;
    for _ in 0..20_000 {
        let mut message = String::new();
        for _ in 0..12 {
            seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            message.push_str(pieces[(seed >> 16) % pieces.len()]);
        }
        if let Some(found) = classify(&message) {
            assert!(message.contains(found.sentence), "{message:?}");
        }
    }
}
