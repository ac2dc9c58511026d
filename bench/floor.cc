// The floor: bare threads that replay a trace of engine calls, with no bindings, task logic or barriers.
//   floor MODEL TRACE ENVS THREADS SECONDS MIN_STEPS    prints env steps per second
// bench/support/call-trace.js records traces. Each line is one round of an env's work:
//   opens_episode is_env_step resets_data call_count call... state... [body_pos...]
#include <mujoco/mujoco.h>

#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Call = void (*)(const mjModel*, mjData*);
using Clock = std::chrono::steady_clock;

struct Round {
  bool opens_episode = false;
  bool is_env_step = false;
  bool resets_data = false;
  std::vector<Call> calls;
  std::vector<mjtNum> state;     // mjSTATE_INTEGRATION before the calls
  std::vector<mjtNum> body_pos;  // empty unless it has changed
};

struct Env {
  mjModel model;  // shares every array but body_pos
  std::unique_ptr<mjData, decltype(&mj_deleteData)> data;
  size_t next_round;
};

Call find_call(const std::string& name) {
  static const std::map<std::string, Call> calls = {{"step", mj_step},
                                                    {"step1", mj_step1},
                                                    {"step2", mj_step2},
                                                    {"forward", mj_forward},
                                                    {"kinematics", mj_kinematics},
                                                    {"comPos", mj_comPos},
                                                    {"camlight", mj_camlight},
                                                    {"collision", mj_collision},
                                                    {"fwdPosition", mj_fwdPosition},
                                                    {"fwdVelocity", mj_fwdVelocity},
                                                    {"fwdActuation", mj_fwdActuation},
                                                    {"fwdAcceleration", mj_fwdAcceleration},
                                                    {"fwdConstraint", mj_fwdConstraint},
                                                    {"resetData", mj_resetData},
                                                    {"rnePostConstraint", mj_rnePostConstraint}};
  if (!calls.contains(name)) throw std::runtime_error("add the call '" + name + "' to bench/floor.cc");
  return calls.at(name);
}

std::vector<Round> read_trace(const std::string& path, const mjModel* model) {
  const size_t state_size = mj_stateSize(model, mjSTATE_INTEGRATION);
  std::vector<Round> trace;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream tokens(line);
    Round& round = trace.emplace_back();
    size_t call_count = 0;
    tokens >> round.opens_episode >> round.is_env_step >> round.resets_data >> call_count;
    for (std::string name; round.calls.size() < call_count && tokens >> name;)
      round.calls.push_back(find_call(name));
    for (mjtNum value = 0; tokens >> value;)
      (round.state.size() < state_size ? round.state : round.body_pos).push_back(value);
    const bool has_layout =
        round.body_pos.empty() || std::ssize(round.body_pos) == std::ptrdiff_t{3} * model->nbody;
    if (round.state.size() != state_size || !has_layout)
      throw std::runtime_error("the trace was recorded with a different model");
  }
  if (trace.empty()) throw std::runtime_error("the trace is empty");
  return trace;
}

// Executes rounds up to and including the next env step.
void step(Env& env, std::span<Round> trace) {
  const mjModel* model = &env.model;
  for (bool stepped = false; !stepped; env.next_round = (env.next_round + 1) % trace.size()) {
    Round& round = trace[env.next_round];
    if (!round.body_pos.empty()) env.model.body_pos = round.body_pos.data();
    if (round.resets_data) mj_resetData(model, env.data.get());
    mj_setState(model, env.data.get(), round.state.data(), mjSTATE_INTEGRATION);
    for (const Call call : round.calls) call(model, env.data.get());
    stepped = round.is_env_step;
  }
}

double measure_steps_per_second(std::span<Env> envs, std::span<Round> trace, double seconds,
                                size_t min_steps) {
  for (Env& env : envs) step(env, trace);  // warm-up: page faults
  const auto start = Clock::now();
  for (size_t steps = 1;; ++steps) {
    for (Env& env : envs) step(env, trace);
    const std::chrono::duration<double> elapsed = Clock::now() - start;
    if (steps >= min_steps && elapsed.count() >= seconds)
      return static_cast<double>(steps * envs.size()) / elapsed.count();
  }
}

double run_benchmark(const std::vector<std::string>& args) {
  if (args.size() != 7) throw std::runtime_error("usage: floor MODEL TRACE ENVS THREADS SECONDS MIN_STEPS");
  const char* path = args[1].c_str();
  const std::unique_ptr<mjModel, decltype(&mj_deleteModel)> model(
      args[1].ends_with(".mjb") ? mj_loadModel(path, nullptr) : mj_loadXML(path, nullptr, nullptr, 0),
      mj_deleteModel);
  if (!model) throw std::runtime_error("cannot load " + args[1]);
  std::vector<Round> trace = read_trace(args[2], model.get());

  // Each env starts at a different episode.
  std::vector<Env> envs;
  for (size_t round = 0, count = std::stoul(args[3]); envs.size() < count;
       round = (round + 1) % trace.size()) {
    if (round == 0 || trace[round].opens_episode)
      envs.push_back({*model, {mj_makeData(model.get()), mj_deleteData}, round});
  }

  std::vector<double> rates(std::min<size_t>(std::stoul(args[4]), envs.size()));
  {
    std::vector<std::jthread> threads;
    for (size_t index = 0; index < rates.size(); ++index) {
      const size_t first = envs.size() * index / rates.size();
      const auto thread_envs =
          std::span(envs).subspan(first, envs.size() * (index + 1) / rates.size() - first);
      threads.emplace_back([&, thread_envs, index] {
        rates[index] = measure_steps_per_second(thread_envs, trace, std::stod(args[5]), std::stoul(args[6]));
      });
    }
  }
  // All envs take the same number of steps, so the threads' rates are combined by their harmonic mean.
  const auto threads = static_cast<double>(rates.size());
  return threads * threads /
         std::transform_reduce(rates.begin(), rates.end(), 0.0, std::plus(),
                               [](double rate) { return 1 / rate; });
}

}  // namespace

int main(int argc, char** argv) {
  mju_user_warning = [](const char*) {};  // otherwise the engine writes a log file
  try {
    std::cout << run_benchmark({argv, argv + argc}) << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
