# On RHEL 9 and its rebuilds, the build needs the CRB and EPEL repositories.
Name:           ibresolved
Version:        0.1.0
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

%post
%systemd_post ibresolved.socket ibresolved.service

%preun
%systemd_preun ibresolved.socket ibresolved.service ibresolved-metrics.timer

# An upgrade restarts the service alone, which keeps its clients and its cache.
%postun
%systemd_postun_with_restart ibresolved.service

%files
%license LICENSE
%doc %{_datadir}/doc/ibresolved
%{_sbindir}/ibresolved
%{_bindir}/resolve-cli
%{_libdir}/libibresolve-preload.so
%{_unitdir}/ibresolved*
%{_datadir}/bash-completion/completions/resolve-cli
%{_mandir}/man[158]/*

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
* Fri Dec 25 2026 The ibresolved authors - 0.1.0-1
- Initial release.
