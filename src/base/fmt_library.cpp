// The compiled part of {fmt}, built from its headers. With FMT_HEADER_ONLY instead, each unit that
// formats anything would compile all of it again.
#include <fmt/format-inl.h>

// The instances that <fmt/format.h> declares and leaves to the library.
namespace fmt {

template auto detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto detail::decimal_point_impl<char>(locale_ref) -> char;
#if FMT_VERSION < 110100
template void detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
#endif
#if FMT_VERSION < 90000
template int detail::format_float(double, int, float_specs, buffer<char>&);
template int detail::format_float(long double, int, float_specs, buffer<char>&);
template int detail::snprintf_float(double, int, float_specs, buffer<char>&);
template int detail::snprintf_float(long double, int, float_specs, buffer<char>&);
#endif

}  // namespace fmt
