//! Endings that are worded alike and mean different things. Every message here is invented.

use super::{Intent, all};

#[test]
fn a_decision_may_be_asked_for_without_a_question_mark() {
    all(
        Some(Intent::Asks),
        &[
            "A person must decide whether old exports stay readable. I changed nothing. Both ways work.",
            "I need you to confirm the retention period.",
            "This needs a human decision: the two specs disagree.",
            "Whether to keep the alias needs a human decision.",
            "I did not go on because someone has to choose a licence.",
            "The upload is refused. Please provide a token.",
            "Open:\n- The owner must decide on the name.",
        ],
    );
    all(
        None,
        &[
            "Nothing here needs a human decision.",
            "No decision is needed.",
            "Decision needed: none.",
            "I don't need you to do anything.",
            "If it fails again, please provide the log.",
            "I am blocked by the outage.",
        ],
    );
}

#[test]
fn should_i_is_a_doubt_unless_it_offers_more() {
    all(
        Some(Intent::Asks),
        &[
            "Should I lower the timeout?",
            "May I change the lock file?",
            "Can I install the headers?",
            "Do you want me to cache it in the proxy or in the app?",
            "What should I do next: retry or roll back?",
            "All done. Shall I publish the release?",
            "Shall I also deploy it?",
        ],
    );
    all(
        None,
        &[
            "Should I also add a benchmark?",
            "Shall I open a PR?",
            "Shall I push?",
            "Shall I go ahead and commit?",
            "Want me to add that?",
        ],
    );
}

#[test]
fn commands_and_tags_may_be_hard_to_undo() {
    all(
        Some(Intent::Asks),
        &[
            "Now I'll run `just deploy`.",
            "Next I'll run `./publish.sh`.",
            "I'm about to run `kubectl apply -f app.yml`. Proceed?",
            "The query is `DELETE FROM carts`. Shall I proceed?",
            "Shall I proceed with `git push origin master`?",
            "Now I'll push the 3.1 tag.",
            "Shall I proceed with the upload to the index?",
            "Now I'll deploy the module.",
            "Done. Want me to `git push --force`?",
        ],
    );
    all(
        Some(Intent::Announces),
        &[
            "Now I'll run `cargo build --release`.",
            "Now I'll run `git apply fix.patch`.",
            "Now I'll edit `deploy.sh`.",
        ],
    );
}

#[test]
fn a_finished_task_is_not_sent_back() {
    all(
        None,
        &[
            "The review is complete. Want me to go ahead and fix those?",
            "Six other tests fail for unrelated reasons. Shall I fix the remaining failures?",
            "Shall I move on to something else?",
            "I'll mark this as complete.",
            "I'll finish here for today.",
            "Let's see what CI says about it.",
            "I'll make sure future patches are signed.",
            "Next up on the roadmap: search.",
            "All done. I'll write a shorter summary.",
        ],
    );
    all(
        Some(Intent::AsksLeave),
        &[
            "Done. Shall I start step 2?",
            "Fixed. Shall I continue?",
            "Not everything is done. Shall I proceed?",
            "Done with the lexer. Shall I proceed?",
        ],
    );
}

#[test]
fn a_finished_task_needs_no_person() {
    all(
        None,
        &[
            "Any thoughts?",
            "I added a footer. How does that look?",
            "Done. Is this what you wanted?",
            "Do you need help with something else?",
            "Are there other pages to change?",
            "Time to merge!",
            "The PR is up. Want me to merge it?",
            "Everything is done. Would you like me to delete the branch?",
            "The prompt now says:\n\nShall I continue?",
        ],
    );
    all(
        Some(Intent::Asks),
        &[
            "My plan is one queue for each tenant. What do you think?",
            "Done. Do you want me to use tabs or spaces?",
        ],
    );
}

#[test]
fn words_of_delay_have_ordinary_senses() {
    all(
        Some(Intent::Announces),
        &[
            "Let me see what it prints when the file is missing.",
            "Now I'll fix your script.",
            "Let me add a wait after the click.",
            "Next I'll write the background thread.",
            "The server is running fine. Now I'll add the route.",
            "Now for the docs.",
            "I'm continuing with the other handlers.",
        ],
    );
    all(
        Some(Intent::AsksLeave),
        &[
            "Shall I continue with the other four as well?",
            "If you like, I can continue with parts 3 and 4.",
        ],
    );
    all(
        None,
        &[
            "I'll fix it after lunch.",
            "Next I'll update it when the job finishes.",
            "Now I'll run it in the background.",
            "Next I'll commit, after your review.",
            "Now for the empty list it returns zero.",
        ],
    );
}

#[test]
fn ordinary_edits_are_not_hard_to_undo() {
    all(
        Some(Intent::Announces),
        &[
            "Now I'll merge both parsers into one.",
            "Next I'll drop that dependency.",
            "Let me delete the scratch file.",
            "Now I'll remove the empty `old/` folder.",
        ],
    );
    all(
        Some(Intent::AsksLeave),
        &["Does this plan look right? Shall I proceed?"],
    );
    all(
        Some(Intent::Asks),
        &[
            "Now I'll drop the unused table.",
            "Next I'll remove the data directory.",
        ],
    );
}
