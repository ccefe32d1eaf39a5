#include "bridge/unboxed.hpp"

#include <tuple>

#include "bridge/override.hpp"
#include "bridge/random_ops.hpp"
#include "bridge/scopes.hpp"

namespace lanewise::bridge {
namespace {

constexpr std::string_view kLetters = "TWSDIBXAYtsdixbaylvmg";
using LetterTypes =
    std::tuple<const at::Tensor&, at::Tensor&, const c10::Scalar&, double, std::int64_t, bool,
               std::string_view, c10::IntArrayRef, c10::ScalarType,
               const std::optional<at::Tensor>&, const std::optional<c10::Scalar>&,
               std::optional<double>, std::optional<std::int64_t>, std::optional<std::string_view>,
               std::optional<bool>, at::OptionalIntArrayRef, std::optional<c10::ScalarType>,
               std::optional<c10::Layout>, std::optional<c10::Device>,
               std::optional<c10::MemoryFormat>, std::optional<at::Generator>>;

constexpr auto kSpellings = std::to_array<std::string_view>(
    {"T:T",    "W:W",     "TW:W",      "TT:T",     "WT:W",      "TTW:W",     "TS:T",    "WS:W",
     "TSW:W",  "ST:T",    "STW:W",     "TTS:T",    "WTS:W",     "TTSW:W",    "TSS:T",   "WSS:W",
     "TSSW:W", "TTT:T",   "WTT:W",     "TTTW:W",   "TTTS:T",    "WTTS:W",    "TTTSW:W", "TSSS:T",
     "WSSS:W", "TSSSW:W", "TTSS:T",    "TTSSW:W",  "TSSSBT:T",  "TSSSBTW:W", "TTSB:T",  "TTSBW:W",
     "Tss:T",  "Wss:W",   "TssW:W",    "Ttt:T",    "Wtt:W",     "TttW:W",    "Td:T",    "Wd:W",
     "TdW:W",  "Tddd:T",  "Wddd:W",    "TdddW:W",  "TTd:T",     "TTdW:W",    "TTD:T",   "TX:T",
     "WX:W",   "TXW:W",   "TTX:T",     "TTXW:W",   "TTx:T",     "WTx:W",     "TTxW:W",  "TSx:T",
     "WSx:W",  "TI:T",    "WI:W",      "TIW:W",    "IT:T",      "ITW:W",     "TTI:T",   "TTIW:W",
     "TTID:T", "TTIDW:W", "TTTI:T",    "TTTIW:W",  "TTTID:T",   "TTTIDW:W",  "TTttI:T", "TTB:T",
     "WTB:W",  "Tm:T",    "TylvbBm:T", "Tylvbm:T", "TSylvbm:T", "T:TT",      "TWW:WW",  "TTT:TT",
     "TIB:T",  "TIy:T",   "TTIY:T",    "TAB:T",    "TiB:T",     "TaBy:T",    "TasB:T",  "TSaBy:T",
     "Wg:W",   "WDg:W",   "WTg:W",     "WIg:W",    "WDDg:W",    "WIig:W"});

template <class Result>
Result results_of(const Override& override, DispatchedCall& call,
                  std::span<const Argument> arguments) {
  const auto written = [&](std::size_t index) -> at::Tensor& {
    return const_cast<at::Tensor&>(*arguments[*override.convention.written + index].tensor);
  };
  if constexpr (std::is_same_v<Result, at::Tensor>) {
    return std::move(call.made[0]);
  } else if constexpr (std::is_same_v<Result, at::Tensor&>) {
    return written(0);
  } else if constexpr (std::is_same_v<Result, std::tuple<at::Tensor, at::Tensor>>) {
    return {std::move(call.made[0]), std::move(call.made[1])};
  } else {
    return {written(0), written(1)};
  }
}

template <class Result, class... Args>
Result call_unboxed(c10::OperatorKernel* functor, c10::DispatchKeySet keys, Args... args) {
  const Override& override = Override::of(functor);
  auto* const native =
      reinterpret_cast<decltype(&call_unboxed<Result, Args...>)>(override.native.unboxed());
  const takeover::Scope* scope = current_scope();
  if (scope == nullptr) return native(override.native.functor(), keys, args...);
  const std::array<Argument, sizeof...(Args)> arguments{Argument::of(args)...};
  const auto box = [&] { return c10::Stack{c10::IValue(args)...}; };
  DispatchedCall call(override.native, override.convention, arguments, box);
  const Outcome outcome = override.take(override.overload, *scope, call);
  if (outcome == Outcome::Ran) return results_of<Result>(override, call, arguments);
  const std::optional<Suspension> suspension = override.suspension_for(outcome);
  return native(override.native.functor(), keys, args...);
}

template <class... Args>
at::Tensor& draw_unboxed(c10::OperatorKernel* functor, c10::DispatchKeySet keys, Args... args) {
  const Override& override = Override::of(functor);
  auto* const native =
      reinterpret_cast<decltype(&draw_unboxed<Args...>)>(override.native.unboxed());
  const takeover::Scope* scope = current_scope();
  if (scope == nullptr) return native(override.native.functor(), keys, args...);
  if (offer_draw(override.draws.value(), {c10::IValue(args)...}, *scope) == Outcome::Ran)
    return std::get<0>(std::tie(args...));
  const Suspension native_only;
  return native(override.native.functor(), keys, args...);
}

template <char kLetter>
using TypeOf = std::tuple_element_t<kLetters.find(kLetter), LetterTypes>;

template <std::size_t kRow, std::size_t... kPlace>
Unboxed make_unboxed(std::index_sequence<kPlace...> /*of the arguments*/) {
  constexpr std::string_view kSpelling = kSpellings[kRow];
  using One = std::conditional_t<kSpelling.back() == 'W', at::Tensor&, at::Tensor>;
  using Result =
      std::conditional_t<kSpelling.size() == sizeof...(kPlace) + 2, One, std::tuple<One, One>>;
  void* function = nullptr;
  if constexpr (kSpelling.ends_with("g:W")) {
    function = reinterpret_cast<void*>(&draw_unboxed<TypeOf<kSpelling[kPlace]>...>);
  } else {
    function = reinterpret_cast<void*>(&call_unboxed<Result, TypeOf<kSpelling[kPlace]>...>);
  }
  return {kSpelling, function,
          c10::impl::CppSignature::make<Result(TypeOf<kSpelling[kPlace]>...)>()};
}

template <std::size_t... kRow>
std::array<Unboxed, sizeof...(kRow)> make_all_unboxed(std::index_sequence<kRow...> /*rows*/) {
  return {make_unboxed<kRow>(std::make_index_sequence<kSpellings[kRow].find(':')>())...};
}

}  // namespace

const Unboxed* find_unboxed(std::string_view spelling) {
  static const auto all = make_all_unboxed(std::make_index_sequence<kSpellings.size()>());
  const auto* found = std::find_if(all.begin(), all.end(),
                                   [&](const Unboxed& each) { return each.spelling == spelling; });
  return found != all.end() ? found : nullptr;
}

}  // namespace lanewise::bridge
