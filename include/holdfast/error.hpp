/* Part of <holdfast.hpp>: statuses as error codes and exceptions. */
#ifndef HOLDFAST_ERROR_HPP
#define HOLDFAST_ERROR_HPP

#include <exception>
#include <holdfast.h>
#include <stdexcept>
#include <string>
#include <system_error>

namespace holdfast
{

/* Every hf_status but HF_OK. */
enum class errc {
    busy = HF_BUSY,
    lost = HF_LOST,
    not_owner = HF_NOT_OWNER,
    cancelled = HF_CANCELLED,
    conflict = HF_CONFLICT,
    fenced = HF_FENCED,
    not_found = HF_NOT_FOUND,
    unavailable = HF_UNAVAILABLE,
    in_doubt = HF_IN_DOUBT,
    denied = HF_DENIED,
    invalid = HF_INVALID,
    unsupported = HF_UNSUPPORTED,
    no_memory = HF_NO_MEMORY,
    aborted = 14 /* HF_ABORTED, whose C cast would draw -Wold-style-cast */
};

} // namespace holdfast

template <> struct std::is_error_code_enum<holdfast::errc> : std::true_type {
};

namespace holdfast
{
namespace detail
{

class HF_API status_category final : public std::error_category
{
  public:
    const char *name() const noexcept override
    {
        return "holdfast";
    }

    std::string message(int status) const override
    {
#define HF_STATUS_CASE(name, value, text)                                                          \
    case value:                                                                                    \
        return text;
        switch (status) {
            HF_STATUS_TABLE(HF_STATUS_CASE)
        default:
            return "unknown status";
        }
#undef HF_STATUS_CASE
    }

    std::error_condition default_error_condition(int status) const noexcept override
    {
        switch (static_cast<errc>(status)) {
        case errc::busy:
            return std::errc::device_or_resource_busy;
        case errc::not_owner:
            return std::errc::operation_not_permitted;
        case errc::cancelled:
            return std::errc::operation_canceled;
        case errc::conflict:
        case errc::aborted:
            return std::errc::resource_unavailable_try_again;
        case errc::not_found:
            return std::errc::no_such_file_or_directory;
        case errc::unavailable:
            return std::errc::host_unreachable;
        case errc::denied:
            return std::errc::permission_denied;
        case errc::invalid:
            return std::errc::invalid_argument;
        case errc::unsupported:
            return std::errc::not_supported;
        case errc::no_memory:
            return std::errc::not_enough_memory;
        default:
            return {status, *this};
        }
    }
};

} // namespace detail

/* Categories compare by address, so this one is exported for a program's libraries to share. It
 * is never destroyed, since a hold may find its loss after any static object is gone. */
HF_API inline const std::error_category &category() noexcept
{
    static const union lasting {
        detail::status_category instance;
        constexpr lasting() : instance()
        {
        }
        ~lasting() /* leaves its member alone */
        {
        }
    } storage;
    return storage.instance;
}

inline std::error_code make_error_code(errc status) noexcept
{
    return {static_cast<int>(status), category()};
}

/* code() is the status, and what() is one line that names the cause. */
class HF_API error : public std::system_error
{
  public:
    error(errc status, const std::string &cause)
        : std::system_error(make_error_code(status)), cause_(cause)
    {
    }

    error(hf_status status, const std::string &cause) : error(static_cast<errc>(status), cause)
    {
    }

    const char *what() const noexcept override
    {
        return cause_.what();
    }

  private:
    std::runtime_error cause_; /* a string that is copied without throwing */
};

/* For the result of a call of the C API that this thread has just made. */
inline void throw_if_failed(hf_status status)
{
    if (status != HF_OK)
        throw error(status, hf_last_error());
}

/* The code of a holdfast::error. For any other exception, or none, it is zero. */
inline std::error_code code_of(const std::exception_ptr &failure) noexcept
{
    try {
        if (failure)
            std::rethrow_exception(failure);
    } catch (const error &ours) {
        return ours.code();
    } catch (...) {
        return {};
    }
    return {};
}

namespace detail
{

/* Null for HF_OK. */
inline std::exception_ptr failure_of(hf_status status, const char *cause) noexcept
{
    try {
        return status == HF_OK ? nullptr : std::make_exception_ptr(error(status, cause));
    } catch (...) {
        return std::current_exception();
    }
}

/* For the result of a call that this thread has just made. */
inline std::exception_ptr failure_of(hf_status status) noexcept
{
    return failure_of(status, hf_last_error());
}

} // namespace detail
} // namespace holdfast

#endif
