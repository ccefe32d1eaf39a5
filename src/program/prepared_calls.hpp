#pragma once

#include <deque>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "program/uniforms.hpp"

namespace lanewise::program {

/// The kernel calls that a function made, and the arrays and numbers that they took.
struct PreparedCalls {
  struct Array {
    enum class Role : std::uint8_t {
      /// Given anew at each launch.
      Argument,
      /// Someone else's, at the same address in every launch.
      Fixed,
      /// The program's own. Its address is made up, and only tells its views apart.
      Temporary,
      /// What a launch returns. Its caller gives each launch memory that nothing else uses.
      Result,
    };

    Role role;
    /// For messages.
    std::string name;
    DType dtype;
    plan::Layout layout;
    plan::Extent extent;
    char* address;
    Place place;
    bool written = false;

    /// Whether it is the caller's memory.
    bool is_given() const { return role == Role::Argument || role == Role::Fixed; }
  };

  /// One array among the arguments. Several may be the same array.
  struct Argument {
    std::string name;
    std::uint32_t buffer;
    /// If not, any write to its array went through another argument.
    bool was_writable;
  };

  std::string name;
  /// Of all its kernels. Nothing if it has made no call.
  std::optional<Place> place{};
  /// Stand-ins point into it.
  std::deque<Array> arrays{};
  std::vector<Argument> arguments{};
  /// The arrays whose role is Result.
  std::vector<std::uint32_t> results{};
  UniformTable uniforms{};
  /// Buffer `i` is array `i`, whether or not it shares memory with another.
  graph::Graph graph{};
  /// The most that any call was allowed.
  int threads = 1;
  /// Keep the fixed arrays and the temporaries alive.
  std::vector<std::shared_ptr<const void>> owners{};
};

}  // namespace lanewise::program
