// SPDX-License-Identifier: MIT
// Reads the bytes of an options file as OpenSM does, oddities included.
#include "options_file.hpp"

#include "words.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

namespace ibr::opensm {
namespace {

// Each of upstream's options that read_option() does not name, by the reason that it is harmless.
constexpr std::string_view harmless_options =
    // These change all paths alike, or change what the SA's records show of ports and partitions.
    "allow_both_pkeys fdr10 force_link_speed force_link_speed_ext force_link_width "
    "honor_guid2lid_file keep_pkey_indexes lmc lmc_esp0 max_rate_enum no_partition_enforcement "
    "part_enforce reassign_lids sm_assigned_guid subnet_prefix subnet_timeout "
    "use_original_extended_sa_rates_only "
    // These steer routes, which the forwarding tables show.
    "avoid_throttled_links cn_guid_file connect_roots dimn_ports_file guid_routing_order_file "
    "guid_routing_order_no_scatter hop_weights_file ids_guid_file io_guid_file max_reverse_hops "
    "port_prof_ignore_file port_profile_switch_nodes port_search_ordering_file port_shifting "
    "quasi_ftree_indexing root_guid_file scatter_ports use_ucast_cache "
    // These belong to an engine that is judged by its name.
    "do_mesh_analysis lash_start_vl lfts_file lid_matrix_dump_file nue_include_switches "
    "nue_max_num_vls torus_config "
    // These tune links and switches in ways that no path record shows.
    "head_of_queue_lifetime leaf_head_of_queue_lifetime leaf_vl_stall_count "
    "local_phy_errors_threshold max_op_vls overrun_errors_threshold packet_life_time "
    "suppress_sl2vl_mad_status_errors use_optimized_slvl vl_stall_count "
    "qos_high_limit qos_max_vls qos_vlarb_high qos_vlarb_low "
    "qos_ca_high_limit qos_ca_max_vls qos_ca_vlarb_high qos_ca_vlarb_low "
    "qos_rtr_high_limit qos_rtr_max_vls qos_rtr_vlarb_high qos_rtr_vlarb_low "
    "qos_sw0_high_limit qos_sw0_max_vls qos_sw0_vlarb_high qos_sw0_vlarb_low "
    "qos_swe_high_limit qos_swe_max_vls qos_swe_vlarb_high qos_swe_vlarb_low "
    "cc_ca_cong_setting_ccti_increase cc_ca_cong_setting_ccti_min cc_ca_cong_setting_ccti_timer "
    "cc_ca_cong_setting_control_map cc_ca_cong_setting_port_control "
    "cc_ca_cong_setting_trigger_threshold cc_cct cc_key cc_max_outstanding_mads "
    "cc_sw_cong_setting_control_map cc_sw_cong_setting_credit_mask "
    "cc_sw_cong_setting_credit_starvation_return_delay "
    "cc_sw_cong_setting_credit_starvation_threshold cc_sw_cong_setting_marking_rate "
    "cc_sw_cong_setting_packet_size cc_sw_cong_setting_threshold cc_sw_cong_setting_victim_mask "
    "congestion_control "
    // These concern multicast, subscriptions and other subnets, which a map does not describe.
    "consolidate_ipv6_snm_req disable_multicast drop_event_subscriptions "
    "ipoib_mcgroup_creation_validation mcgroup_join_validation no_clients_rereg "
    "prefix_routes_file sa_db_dump sa_db_file use_mfttop "
    // These say how OpenSM itself runs.
    "babbling_port_policy console console_port daemon exit_on_fatal force_heavy_sweep "
    "fsync_high_avail_files ignore_other_sm long_transaction_timeout m_key m_key_lease_period "
    "m_key_lookup m_key_protection_level max_msg_fifo_timeout max_smps_timeout max_wire_smps "
    "max_wire_smps2 polling_retry_number single_thread sm_inactive sm_key sm_priority sm_sl "
    "sminfo_polling_timeout sweep_on_trap transaction_retries transaction_timeout "
    // These concern logs and counters. A plug-in is judged by event_plugin_name.
    "accum_log_file dump_files_dir event_db_dump_file event_plugin_options force_log_flush "
    "log_file log_flags log_max_size log_prefix node_name_map_name per_module_logging_file "
    "perfmgr perfmgr_ignore_cas perfmgr_log_errors perfmgr_max_outstanding_queries "
    "perfmgr_query_cpi perfmgr_redir perfmgr_rm_nodes perfmgr_sweep_time_s perfmgr_xmit_wait_log "
    "perfmgr_xmit_wait_threshold";

// OpenSM takes the rest of a longer line for a new line, even in a comment.
constexpr size_t longest_option_line = 1'022;

bool is_harmless(std::string_view key)
{
    static const auto listed = words(harmless_options);
    static const std::set<std::string_view> keys(listed.begin(), listed.end());
    return keys.contains(key);
}

std::string option_value(std::string_view text)
{
    text = trimmed(text);
    if (!text.empty() && text.front() == text.back() && (text[0] == '"' || text[0] == '\''))
        text = text.substr(1, text.size() - 2);
    return text == "(null)" ? "" : std::string(text);
}

// A leading zero means octal. OpenSM ignores a line whose number is bad.
std::optional<uint64_t> option_number(const std::string& value)
{
    char* end = nullptr;
    errno = 0;
    const uint64_t number = std::strtoull(value.c_str(), &end, 0);
    if (value.empty() || *end != '\0' || errno != 0)
        return std::nullopt;
    return number;
}

// OpenSM lets any one character divide the entries, and keeps four bits of each.
uint16_t sls_sent_to_vl15(const std::string& table)
{
    uint16_t sls = 0;
    const char* next = table.c_str();
    for (unsigned sl = 0; sl < 16; ++sl) {
        char* end = nullptr;
        if (std::strtoul(next, &end, 0) % 16 == 15)
            sls |= 1U << sl;
        next = *end == '\0' ? end : end + 1;
    }
    return sls;
}

struct OptionsReader {
    Options options;
    std::map<std::string, uint16_t> dropped_by_table;

    void read_option(const std::string& key, const std::string& value, size_t line)
    {
        if (key == "guid") {
            options.guid = option_number(value).value_or(options.guid);
        } else if (key == "sa_key") {
            if (const auto number = option_number(value))
                options.sa_key = number;
        } else if (key == "sweep_interval") {
            if (const auto seconds = option_number(value); seconds > 0U)
                options.sweep_interval = seconds;
        } else if (key == "routing_engine") {
            options.engines = value;
            options.engines_line = line;
        } else if (key == "qos_policy_file") {
            options.policy_file = value;
        } else if (key == "partition_config_file") {
            options.partition_file = value;
        } else if (key == "qos") {
            options.qos = value == "TRUE";
        } else if (key == "enable_quirks") {
            options.quirks_line = value == "TRUE" ? line : 0;
        } else if (key == "event_plugin_name" && value.empty()) {
            options.unknown.erase(key);
        } else if (is_harmless(key)) {
            return;
        } else if (is_among(key,
                            "qos_sl2vl qos_ca_sl2vl qos_rtr_sl2vl qos_sw0_sl2vl qos_swe_sl2vl")) {
            dropped_by_table[key] = sls_sent_to_vl15(value);
        } else {
            options.unknown.emplace(key, line);
        }
    }

    void read_line(std::string_view text, size_t line)
    {
        // Here the file's author and OpenSM see different lines, and a value could hide a key.
        if (text.find('\0') != std::string_view::npos ||
            trimmed(text).find('\r') != std::string_view::npos) {
            if (options.garbled_line == 0)
                options.garbled_line = line;
            return;
        }
        text = text.substr(0, text.find('#'));
        text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
        const std::string_view key = text.substr(0, text.find_first_of(" \t\n"));
        // With a carriage return on its end, a key is none that OpenSM knows.
        if (!key.empty() && !key.ends_with('\r'))
            read_option(std::string(key), option_value(text.substr(key.size())), line);
    }

    // A byte order mark hides the first option from OpenSM. So it counts only if it adds caution.
    void doubt_first_line()
    {
        options.guid = 0;
        options.sa_key.reset();
        options.policy_file.clear();
        options.partition_file.clear();
        if (options.qos == false)
            options.qos.reset();
        if (options.quirks_line == 0U)
            options.quirks_line.reset();
    }
};

} // namespace

Options read_options(std::string_view text)
{
    OptionsReader reader;
    const char* const start = text.data();
    for (size_t line = 1; !text.empty();) {
        std::string_view part = text.substr(0, longest_option_line);
        if (const size_t end = part.find('\n'); end != std::string_view::npos)
            part = part.substr(0, end + 1);
        text.remove_prefix(part.size());
        if (part.data() == start && part.starts_with(byte_order_mark)) {
            reader.read_line(part.substr(byte_order_mark.size()), line);
            reader.doubt_first_line();
        } else {
            reader.read_line(part, line);
        }
        if (part.ends_with('\n'))
            ++line;
    }
    for (const auto& [table, sls] : reader.dropped_by_table)
        reader.options.dropped_sls |= sls;
    return reader.options;
}

void Options::allow_for(const Options& later)
{
    if (later.qos.value_or(false))
        qos = true;
    if (later.quirks_line.value_or(0) != 0)
        quirks_line = later.quirks_line;
    if (later.sweep_interval)
        sweep_interval = std::min(sweep_interval.value_or(UINT64_MAX), *later.sweep_interval);
    dropped_sls |= later.dropped_sls;
    for (const auto& [name, line] : later.unknown)
        unknown[name] = line;
    if (later.garbled_line != 0)
        garbled_line = later.garbled_line;
}

void Options::reload(const Options& later)
{
    allow_for(later);
    if (later.qos)
        qos = later.qos;
    if (later.quirks_line)
        quirks_line = later.quirks_line;
    dropped_sls = later.dropped_sls;
}

bool Options::means_same_as(const Options& other) const
{
    const auto meaning = [](Options options) {
        options.engines_line = 0;
        options.sweep_interval.reset();
        options.qos = options.qos.value_or(false);
        options.quirks_line = std::min<size_t>(options.quirks_line.value_or(0), 1);
        options.sa_key = options.sa_key.value_or(default_sa_key);
        for (auto& [name, line] : options.unknown)
            line = 0;
        return options;
    };
    return meaning(*this) == meaning(other);
}

} // namespace ibr::opensm
