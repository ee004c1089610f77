# On RHEL 9 and its rebuilds, the build needs the CRB and EPEL repositories.
Name:           ibresolved
Version:        0.2.0
Release:        1%{?dist}
Summary:        InfiniBand address and path resolver
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc-c++ >= 11
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(CLI11)
BuildRequires:  pkgconfig(fmt)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libibverbs)
BuildRequires:  pkgconfig(librdmacm)
BuildRequires:  pkgconfig(libsodium)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(nlohmann_json)
BuildRequires:  pkgconfig(spdlog)
BuildRequires:  pkgconfig(yaml-cpp)
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros
Requires:       libibresolve%{?_isa} = %{version}-%{release}
Recommends:     rdma-core

%description
ibresolved resolves names and IP addresses to InfiniBand path records for RDMA
programs and the kernel, and caches them to spare the subnet administrator. It
takes the place of ibacm and reads its files.

%package map
Summary:        Publisher and fetcher of ibresolved's fabric map
Requires(post): systemd

%description map
The fabric map is one small signed file that describes every path in an
InfiniBand subnet. With it, ibresolved answers lookups without asking the subnet
administrator, and learns of changes within seconds. The publisher runs beside
OpenSM, and the fetcher runs beside ibresolved on each node.

%package -n libibresolve
Summary:        Client library for ibresolved and ibacm

%description -n libibresolve
libibresolve gets InfiniBand path records from ibresolved or ibacm, with a
timeout, from any number of threads, and turns them into verbs attributes.

%package -n libibresolve-devel
Summary:        Development files for libibresolve
Requires:       libibresolve%{?_isa} = %{version}-%{release}
Requires:       rdma-core-devel

%description -n libibresolve-devel
The headers, the pkg-config file and the manual page of libibresolve.

%prep
%autosetup

%build
%meson -Dtests=false -Dman=enabled -Dsystemd_unit_dir=%{_unitdir}
%meson_build

%install
%meson_install
# The fetcher does nothing until the daemon's settings name a URL.
mkdir -p %{buildroot}%{_presetdir}
echo 'enable ibresolved-map-fetch.service' >%{buildroot}%{_presetdir}/80-ibresolved-map.preset

%post
%systemd_post ibresolved.socket ibresolved.service

%preun
%systemd_preun ibresolved.socket ibresolved.service ibresolved-metrics.timer

# An upgrade restarts the service alone, which keeps its clients and its cache. But a start that
# fails closes every connection, and programs that use stock librdmacm then die of SIGPIPE.
%postun
if [ $1 -ge 1 ] && ! %{_sbindir}/ibresolved --check-config >/dev/null; then
    echo "ibresolved was not restarted. Correct this error, and run: systemctl restart ibresolved" >&2
    exit 0
fi
%systemd_postun_with_restart ibresolved.service

# A reload starts no unit, so a daemon that already runs gets its fetcher here.
%post map
systemd-sysusers ibresolved-map.conf || :
%systemd_post ibresolved-map-fetch.service ibresolved-map-publish.service
if [ $1 -eq 1 ] && systemctl --quiet is-active ibresolved.service 2>/dev/null &&
    systemctl --quiet is-enabled ibresolved-map-fetch.service; then
    systemctl start ibresolved-map-fetch.service || :
fi

# The macros do not handle the instances of a template.
%preun map
%systemd_preun ibresolved-map-fetch.service ibresolved-map-publish.service
if [ $1 -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop 'ibresolved-map-publish@*.service' || :
fi

%postun map
%systemd_postun_with_restart ibresolved-map-fetch.service ibresolved-map-publish.service
if [ $1 -ge 1 ] && [ -d /run/systemd/system ]; then
    systemctl try-restart 'ibresolved-map-publish@*.service' || :
fi

%files
%license LICENSE
%doc %{_datadir}/doc/ibresolved
%exclude %{_datadir}/doc/ibresolved/examples/nginx-map.conf
%{_sbindir}/ibresolved
%{_bindir}/resolve-cli
%{_libdir}/libibresolve-preload.so
%{_unitdir}/ibresolved.*
%{_unitdir}/ibresolved-metrics.*
%{_datadir}/bash-completion/completions/resolve-cli
%{_mandir}/man[15]/*
%{_mandir}/man8/ibresolved.8*

%files map
%license LICENSE
%dir %{_datadir}/doc/ibresolved
%dir %{_datadir}/doc/ibresolved/examples
%doc %{_datadir}/doc/ibresolved/examples/nginx-map.conf
%{_sbindir}/ibresolved-map
%{_unitdir}/ibresolved-map-*
%{_presetdir}/80-ibresolved-map.preset
%{_sysusersdir}/ibresolved-map.conf
%{_datadir}/bash-completion/completions/ibresolved-map
%{_mandir}/man8/ibresolved-map.8*

%files -n libibresolve
%license LICENSE
%{_libdir}/libibresolve.so.1*

%files -n libibresolve-devel
%{_includedir}/ibresolve.h
%{_includedir}/ibresolve/
%{_libdir}/libibresolve.so
%{_libdir}/pkgconfig/ibresolve.pc
%{_mandir}/man3/*

%changelog
* Wed Dec 30 2026 The ibresolved authors - 0.2.0-1
- Programs on stock librdmacm get the SL and P_Key that they would get with no
  daemon, wait only for a bounded time, and survive a crash of the daemon.
- The daemon no longer subscribes to the SA's notices by default.
- The optional fabric map, in the new package ibresolved-map, answers lookups
  without the SA.
- libibresolve can resolve without blocking.
- resolve-cli handles nodes with many rails, takes host lists, checks a node,
  and prints settings for UCX and NCCL.
- docs/install.md says what changes for a site that upgrades from 0.1.0.

* Fri Dec 25 2026 The ibresolved authors - 0.1.0-1
- Initial release.
