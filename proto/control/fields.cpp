// SPDX-License-Identifier: MIT
// Converts the control protocol's types of field.
#include "fields.hpp"

namespace ibr::control {
namespace {

template <typename T>
Omittable<T> unless_zero(T value)
{
    return value == T{} ? Omittable<T>() : Omittable<T>(value);
}

} // namespace

PathFields path_fields(const Path& path)
{
    return {.sgid = path.sgid,
            .dgid = path.dgid,
            .slid = path.slid,
            .dlid = path.dlid,
            .pkey = path.pkey,
            .sl = path.sl,
            .mtu_bytes = mtu_bytes(path.mtu),
            .rate_gbps = rate_mbps(path.rate) / 1000.0,
            .packet_lifetime = code_of(path.lifetime),
            .service_id = ServiceId{path.service_id},
            .qos_class = path.qos_class,
            .traffic_class = path.traffic_class,
            .flow_label = path.flow_label,
            .hop_limit = path.hop_limit,
            .reversible = path.reversible};
}

QueryFields query_fields(const PathQuery& query)
{
    const PathFields all = path_fields(query);
    return {.dgid = unless_zero(all.dgid),
            .slid = unless_zero(all.slid),
            .dlid = unless_zero(all.dlid),
            .pkey = unless_zero(all.pkey),
            .sl = unless_zero(all.sl),
            .mtu_bytes = unless_zero(all.mtu_bytes),
            .rate_gbps = unless_zero(all.rate_gbps),
            .packet_lifetime = unless_zero(all.packet_lifetime),
            .service_id = unless_zero(all.service_id),
            .qos_class = query.has_qos_class ? all.qos_class : unless_zero(all.qos_class),
            .traffic_class = unless_zero(all.traffic_class),
            .flow_label = unless_zero(all.flow_label),
            .hop_limit = unless_zero(all.hop_limit),
            .reversible = all.reversible ? Omittable<bool>() : Omittable<bool>(false)};
}

std::vector<std::string> differences(const Path& one, const Path& other)
{
    std::vector<std::string> names;
    const auto compare = [&](const char* name, auto first, auto second) {
        if (first != second)
            names.emplace_back(name);
    };
    compare("sgid", one.sgid, other.sgid);
    compare("dgid", one.dgid, other.dgid);
    compare("slid", one.slid, other.slid);
    compare("dlid", one.dlid, other.dlid);
    compare("pkey", one.pkey, other.pkey);
    compare("sl", one.sl, other.sl);
    compare("mtu_bytes", code_of(one.mtu), code_of(other.mtu));
    compare("rate_gbps", code_of(one.rate), code_of(other.rate));
    compare("packet_lifetime", code_of(one.lifetime), code_of(other.lifetime));
    compare("qos_class", one.qos_class, other.qos_class);
    compare("traffic_class", one.traffic_class, other.traffic_class);
    compare("flow_label", one.flow_label, other.flow_label);
    compare("hop_limit", one.hop_limit, other.hop_limit);
    compare("reversible", one.reversible, other.reversible);
    return names;
}

std::optional<ServiceId> parse_service_id(std::string_view text)
{
    const auto number = parse_number(text, UINT64_MAX);
    return number ? std::optional(ServiceId{*number}) : std::nullopt;
}

std::optional<Partition> parse_partition(std::string_view text)
{
    const Pkey pkey{static_cast<uint16_t>(parse_number(text, UINT16_MAX).value_or(0))};
    return pkey ? std::optional(Partition{pkey}) : std::nullopt;
}

} // namespace ibr::control

namespace ibr::json {
namespace {

constexpr char pkey_syntax[] = "a P_Key in a string, such as \"0xffff\"";

// Every parser below refuses an empty string, and so also a value of another type.
std::string string_or_empty(const Value& in)
{
    return in.as_string().value_or("");
}

} // namespace

void encode(Writer& out, const Gid& gid)
{
    encode(out, to_string(gid));
}

void encode(Writer& out, Guid guid)
{
    encode(out, to_string(guid));
}

void encode(Writer& out, Lid lid)
{
    encode(out, raw(lid));
}

void encode(Writer& out, Pkey pkey)
{
    encode(out, to_string(pkey));
}

void encode(Writer& out, LogLevel level)
{
    encode(out, std::string(to_string(level)));
}

void encode(Writer& out, const control::End& end)
{
    std::string text;
    if (const auto* address = std::get_if<Address>(&end))
        text = address->is_name() ? std::string(address->bytes()) : to_string(*address);
    else if (const auto* gid = std::get_if<Gid>(&end))
        text = "gid:" + to_string(*gid);
    else if (const auto* lid = std::get_if<Lid>(&end))
        text = fmt::format("lid:{}", raw(*lid));
    encode(out, text);
}

void encode(Writer& out, control::ServiceId id)
{
    encode(out, fmt::format("{:#018x}", static_cast<uint64_t>(id)));
}

void encode(Writer& out, control::Partition partition)
{
    encode(out, partition.pkey);
}

void encode(Writer& out, const control::PortNames& ports)
{
    encode(out, ports.names);
}

void encode(Writer& out, const control::Destinations& destinations)
{
    encode(out, destinations.ends);
}

void encode(Writer& out, const control::Counts& counts)
{
    out.add("{");
    for (const auto& [name, count] : counts.by_name)
        encode_field(out, name, count);
    out.close('}');
}

void decode(const Value& in, Gid& gid)
{
    gid = in.require(parse_gid(string_or_empty(in)), "a GID");
}

void decode(const Value& in, Lid& lid)
{
    lid = Lid{read<uint16_t>(in)};
}

void decode(const Value& in, Pkey& pkey)
{
    pkey.value = static_cast<uint16_t>(
        in.require(parse_number(string_or_empty(in), UINT16_MAX), pkey_syntax));
}

void decode(const Value& in, LogLevel& level)
{
    level = in.require(parse_log_level(string_or_empty(in)), "error, warning, info or debug");
}

void decode(const Value& in, control::End& end)
{
    end = in.require(control::parse_end(string_or_empty(in)), control::end_syntax);
}

void decode(const Value& in, control::ServiceId& id)
{
    id = in.require(control::parse_service_id(string_or_empty(in)), "a number in a string");
}

void decode(const Value& in, control::Partition& partition)
{
    partition = in.require(control::parse_partition(string_or_empty(in)), pkey_syntax);
}

void decode(const Value& in, control::PortNames& ports)
{
    if (in.size() == 0)
        in.reject("a list of at least one name");
    for (size_t i = 0; i < in.size(); ++i) {
        const std::string name = in.is_list() ? printable(string_or_empty(in.element(i))) : "";
        if (name.empty())
            in.reject("a list of names such as \"mlx5_0:1\"");
        ports.names.push_back(name.find(':') == std::string::npos ? name + ":1" : name);
    }
}

void decode(const Value& in, control::Destinations& destinations)
{
    decode(in, destinations.ends);
    if (destinations.ends.empty())
        in.reject("a list of at least one destination");
}

void decode(const Value& in, control::Counts& counts)
{
    if (!in.is_object())
        in.reject("an object");
    for (const std::string& name : in.keys())
        counts.by_name.emplace_back(name, read<uint64_t>(in[name]));
}

} // namespace ibr::json
