#include "python/torch/autograd.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <optional>

#include "bridge/autograd.hpp"
#include "python/errors.hpp"
#include "python/gil.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python::torch {
namespace {

namespace nb = nanobind;
using bridge::Objects;
using Follower = bridge::Autograd::Follower;

/// What Python holds a Differentiable by.
struct DifferentiableHandle {
  std::shared_ptr<Differentiable> held;
};

/// From a trace and its operands to a handle. Used under the GIL, and never released.
PyObject* find_differentiable = nullptr;

nb::list as_list(Objects objects) {
  nb::list list;
  for (PyObject* object : objects) list.append(nb::handle(object));
  return list;
}

Objects items_of(nb::handle sequence) {
  return {PySequence_Fast_ITEMS(sequence.ptr()),
          static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
}

nb::list positions_of(const std::vector<bool>& flags) {
  nb::list positions;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i]) positions.append(i);
  }
  return positions;
}

}  // namespace

/// A kernel of `lanewise._torch.kernels`, and the backward kernels that its calls have needed.
class Differentiable final : public bridge::Derivatives,
                             public std::enable_shared_from_this<Differentiable> {
 public:
  struct Functions {
    /// Runs the kernel on its operands.
    nb::object run;
    /// From the tensors, the seeds and the wanted tensors, to a Plan.
    nb::object plan;
    /// The whole backward, for what has no Plan.
    nb::object gradients;
  };

  Differentiable(Facts given, std::vector<bool> is_tensor, Functions functions)
      : Derivatives(std::move(given)),
        is_tensor_(std::move(is_tensor)),
        functions_(share_without_gil(std::move(functions))) {}

  bool takes(Objects operands) const {
    return std::ranges::equal(is_tensor_, operands, {}, {}, is_tensor);
  }

  /// Returns a tensor, or a tuple of them.
  nb::object call(Objects operands, Follower follower) {
    nb::object returned = nb::steal(
        PyObject_Vectorcall(functions_->run.ptr(), operands.data(), operands.size(), nullptr));
    if (!returned.is_valid()) throw nb::python_error();
    if (follower == Follower::Nothing) return returned;
    PyObject* const only = returned.ptr();
    const Objects results = PyTuple_Check(only) ? items_of(only) : Objects(&only, 1);
    if (!installed()->autograd().record(shared_from_this(), operands, results))
      throw nb::python_error();
    return returned;
  }

  PyObject* backward(Objects tensors, Objects numbers, Objects seeds,
                     const std::vector<bool>& is_wanted) override {
    return at_boundary([&]() -> nb::object {
      const std::vector<PyObject*> operands = backward_operands(tensors, numbers, seeds);
      const Follower follower = installed()->autograd().follower_of(operands);
      if (follower != Follower::Dispatcher) {
        if (const Plan& plan = plan_for(tensors, seeds, is_wanted))
          return follow(*plan, operands, follower, tensors.size());
      }
      return functions_->gradients(as_list(tensors), as_list(numbers), as_list(seeds),
                                   positions_of(is_wanted));
    });
  }

 private:
  /// A backward kernel, and the tensor whose gradient each of its results is.
  struct Launch {
    std::shared_ptr<Differentiable> kernel;
    std::vector<std::size_t> tensors;
  };
  /// Nothing if there is more to do than to launch kernels.
  using Plan = std::optional<std::vector<Launch>>;

  std::vector<PyObject*> backward_operands(Objects tensors, Objects numbers, Objects seeds) const {
    std::vector<PyObject*> operands;
    operands.reserve(is_tensor_.size() + seeds.size());
    auto tensor = tensors.begin();
    auto number = numbers.begin();
    for (const bool is_one : is_tensor_) operands.push_back(is_one ? *tensor++ : *number++);
    std::remove_copy(seeds.begin(), seeds.end(), std::back_inserter(operands), Py_None);
    return operands;
  }

  const Plan& plan_for(Objects tensors, Objects seeds, const std::vector<bool>& is_wanted) {
    std::vector<std::uint64_t> key;
    key.reserve(3 * tensors.size() + seeds.size());
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const auto [rank, units, is_row_major] = installed()->autograd().outline_of(tensors[i]);
      key.insert(key.end(), {installed()->form_of(tensors[i]), units,
                             rank << 2U | (is_row_major ? 2U : 0U) | (is_wanted[i] ? 1U : 0U)});
    }
    for (PyObject* seed : seeds) key.push_back(seed != Py_None ? 1 : 0);
    if (const auto known = plans_.find(key); known != plans_.end()) return known->second;

    using Given = std::vector<std::pair<DifferentiableHandle, std::vector<std::size_t>>>;
    const auto given = nb::cast<std::optional<Given>>(
        functions_->plan(as_list(tensors), as_list(seeds), positions_of(is_wanted)));
    Plan plan;
    if (given) {
      std::vector<Launch>& launches = plan.emplace();
      for (const auto& [kernel, targets] : *given) launches.push_back({kernel.held, targets});
    }
    return plans_.try_emplace(std::move(key), std::move(plan)).first->second;
  }

  static nb::list follow(std::span<const Launch> launches, Objects operands, Follower follower,
                         std::size_t tensors) {
    nb::list gradients;
    for (std::size_t i = 0; i < tensors; ++i) gradients.append(nb::none());
    for (const Launch& launch : launches) {
      const nb::object results = launch.kernel->call(operands, follower);
      for (std::size_t i = 0; i < launch.tensors.size(); ++i)
        gradients[launch.tensors[i]] = nb::handle(items_of(results)[i]);
    }
    return gradients;
  }

  std::vector<bool> is_tensor_;
  std::shared_ptr<const Functions> functions_;
  /// Used under the GIL. None is erased, so a plan stays while a kernel runs without the GIL.
  std::map<std::vector<std::uint64_t>, Plan> plans_;
};

nb::object try_recording(nb::handle traced, Differentiables& known, Objects operands) {
  if (find_differentiable == nullptr || installed() == nullptr ||
      installed()->autograd().follower_of(operands) != Follower::Node)
    return {};
  const auto takes = [&](const auto& kernel) { return kernel->takes(operands); };
  if (const auto found = std::ranges::find_if(known, takes); found != known.end())
    return (*found)->call(operands, Follower::Node);
  const nb::object made = nb::handle(find_differentiable)(traced, as_list(operands));
  return known.emplace_back(nb::cast<DifferentiableHandle>(made).held)
      ->call(operands, Follower::Node);
}

void bind_autograd(nb::module_& module) {
  nb::class_<DifferentiableHandle>(module, "Differentiable")
      .def("__init__",
           [](DifferentiableHandle* self, std::string name, std::vector<bool> is_tensor,
              std::vector<bool> is_tracked, nb::object run, nb::object plan, nb::object gradients) {
             static std::uint64_t last_id = 0;
             new (self) DifferentiableHandle{std::make_shared<Differentiable>(
                 bridge::Derivatives::Facts{std::move(name), ++last_id, std::move(is_tracked)},
                 std::move(is_tensor),
                 Differentiable::Functions{std::move(run), std::move(plan), std::move(gradients)})};
           })
      .def("record", [](const DifferentiableHandle& self, const nb::tuple& operands) {
        const Objects given = items_of(operands);
        const Follower follower = installed()->autograd().follower_of(given);
        const bool is_plain = follower == Follower::Node && self.held->takes(given);
        return is_plain ? self.held->call(given, follower) : nb::none();
      });
  module.def("only_autograd_follows", [](const nb::list& tensors) {
    return installed()->autograd().follower_of(items_of(tensors)) != Follower::Dispatcher;
  });
  module.def("set_differentiable_finder",
             [](nb::handle function) { find_differentiable = function.inc_ref().ptr(); });
}

}  // namespace lanewise::python::torch
