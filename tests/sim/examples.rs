//! Extensions that must pass the regression.

use fastrand::Rng;
use misoforge::extension::Config;

use crate::common::expr::Expression;
use crate::common::{Sandbox, examples, reference_files};
use crate::support::{assert_passes, chosen_core, config, edited, generate, regression};

#[test]
fn every_example_passes_and_meets_every_hazard() {
    for path in examples() {
        let generated = generate(&Config::read(&path).unwrap(), chosen_core());
        let report = regression(&generated, &generated.sources, None);
        assert_passes(&report);
        for hazard in &report.coverage.hazards {
            // A unit that stalls never gives results fast enough to fill a FIFO.
            assert!(
                hazard.times > 0 || hazard.key == "fifo_full_cycles",
                "{}: {}",
                path.display(),
                hazard.key
            );
        }
    }
}

#[test]
fn random_expressions_pass_the_unit_bench() {
    let mut rng = Rng::with_seed(7);
    for divides in [false, false, true] {
        let instruction = |number: usize| {
            let expr = Expression::random(&mut rng, 1 + number % 4, divides).expr;
            format!(
                "[[instruction]]\nname = 'e{number}'\nunit = 'u{}'\nexpr = \"{expr}\"\n",
                number % 2
            )
        };
        let generated = generate(&config(&(0..16).map(instruction).collect::<String>()), None);
        assert_passes(&regression(&generated, &generated.sources, Some("unit")));
    }
}

#[test]
fn the_deepest_pipeline_loses_no_result_with_few_threads() {
    let text = "[unit.miso]\nlatency = 64\n[[instruction]]\nname = 'mix'\nexpr = 'a ^ b + c'";
    for threads in [1, 2, 4] {
        let sandbox = Sandbox::new();
        let tree = edited(
            &reference_files(),
            "user_define.sv",
            "THREAD_NUMB 8",
            &format!("THREAD_NUMB {threads}"),
        );
        sandbox.write_tree("tree", &tree);
        let generated = generate(&config(text), Some(sandbox.path("tree")));
        let report = regression(&generated, &generated.sources, None);
        assert_passes(&report);
        let mut hazards = report.coverage.hazards.iter();
        assert!(hazards.any(|each| each.key == "fifo_full_cycles" && each.times > 0));
    }
}

#[test]
fn a_core_whose_queues_need_four_threads_is_refused_with_fewer() {
    let sandbox = Sandbox::new();
    let mut tree = edited(
        &reference_files(),
        "user_define.sv",
        "THREAD_NUMB 8",
        "THREAD_NUMB 2",
    );
    tree.insert(
        "hdl/core/queues.sv".into(),
        b"module core_interface; endmodule".into(),
    );
    sandbox.write_tree("tree", &tree);
    sandbox
        .run("sim --core tree")
        .refuses(&["`THREAD_NUMB` is 2", "from 4 up"]);
}
