// The exact solver's schedule, on made-up steps.
#include "expect.h"
#include "solvers/exact/schedule.h"

using namespace lrisk;

namespace {

constexpr double residual = 1e-3;
constexpr Standing biased{residual, 1e-4, true, 5, 1000}, unbiased{1e-12, 1e-13, false, 5, 1000};
constexpr StepReport finishing{1, true, 1e-6, true}, promising{1, true, 1e-2, true};
constexpr StepReport cut_short{0.1, false, 1e-2, true}, idle{0.1, false, 1e-2, false};

Schedule after(std::initializer_list<std::pair<StepReport, int>> runs) {
  Schedule schedule(4);
  for (const auto& [step, count] : runs) {
    for (int k = 0; k < count; ++k) schedule.record(step, residual);
  }
  return schedule;
}

void test_status() {
  expect(after({}).status(biased) == InnerStatus::running, "a new inner problem runs");
  expect(after({{promising, 1}}).status(biased) == InnerStatus::running,
         "it runs while steps promise more than the proximal term");
  expect(after({{finishing, 1}}).status(biased) == InnerStatus::solved,
         "it is solved once they promise less");
  expect(after({{finishing, 1}}).status(unbiased) == InnerStatus::running,
         "without a bias there is no reason to recentre");
  expect(after({{{0.1, false, 1e-6, true}, 1}}).status(biased) == InnerStatus::running,
         "the promise of a step that was cut short bounds nothing");
  expect(after({{idle, 7}}).status(biased) == InnerStatus::running &&
             after({{idle, 8}}).status(biased) == InnerStatus::stalled,
         "eight idle steps stall it");
  expect(after({{idle, 7}, {cut_short, 1}, {idle, 7}}).status(biased) == InnerStatus::running,
         "a gain starts that count again");
  expect(!after({{idle, 99}}).is_hopeless() && after({{idle, 100}}).is_hopeless(),
         "a hundred idle steps end the method");
}

void test_width() {
  const NextInner easy = after({{finishing, 1}}).conclude(biased);
  expect(easy.recentre && easy.width_factor < 0.2, "an easy problem narrows the width fast");
  const Standing high_dimensional{residual, 1e-4, true, 400, 1000};
  const double gentle = after({{finishing, 1}}).conclude(high_dimensional).width_factor;
  expect(gentle > easy.width_factor && gentle < 1, "a high_dimensional one narrows it gently");
  expect(after({{cut_short, 1}, {finishing, 1}}).conclude(biased).width_factor == 1,
         "short steps keep the width");
  expect(after({{promising, 20}, {finishing, 1}}).conclude(biased).width_factor > 1,
         "a slow problem widens it");
}

void test_failures() {
  Schedule schedule = after({{cut_short, 26}});
  expect(schedule.status(biased) == InnerStatus::exhausted, "steps are limited");
  const NextInner next = schedule.conclude(biased);
  expect(!next.recentre && next.width_factor > 1, "an unsolved problem is widened, not recentred");
  expect(schedule.status(biased) == InnerStatus::running, "and the limit grows");
  Schedule stalled = after({{idle, 8}});
  Indices signals;
  for (int k = 1; k <= 6; ++k) {
    if (stalled.conclude(biased).keeps_failing) signals.push_back(k);
  }
  expect(signals == Indices{3}, "only the third failure asks for another proximal term");
}

}  // namespace

void test_schedule() {
  test_status();
  test_width();
  test_failures();
}
