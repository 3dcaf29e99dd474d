// SPDX-License-Identifier: GPL-2.0
// Draws the report from the JSON that data.c wrote. Recorded names only ever become text nodes.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const main = document.querySelector('main');
const hasPrediction = data.judged > 0;
const hasCycles = data.timed > 0;

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on'))
      node.addEventListener(name.slice(2), value);
    else if (value !== undefined)
      node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(child => child || child === 0));
  return node;
}

const el = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const text = index => data.texts[index] ?? '';
const ratio = (part, whole) => whole ? (part ?? 0) / whole : undefined;
const grouped = new Intl.NumberFormat('en-US');
const number = value => value === undefined ? '' : grouped.format(value);
const decimal = value => value === undefined ? '' : value.toFixed(1);
const percent = share => share === undefined ? '' : `${decimal(100 * share)}%`;
const largest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item) ?? 0), 0);
const clip = (name, length) => name.length > length ? `${name.slice(0, length - 1)}\u2026` : name;
const missRate = item => ratio(item.missed, item.judged);
const takenShare = site => ratio(site.taken, site.reached);
const tone = rate => rate >= 0.1 ? 'bad' : rate >= 0.02 ? 'poor' : '';
const heat = share => `rgb(var(--heat) / ${(0.04 + 0.3 * share).toFixed(2)})`;
const onActivate = action => ({
  tabindex: 0,
  onclick: action,
  onkeydown: event => {
    if (event.key === 'Enter' || event.key === ' ') {
      event.preventDefault();
      action();
    }
  },
});

// A place is an offset in a function, or an address where there is no symbol.

const functionOf = place => data.functions[place.function];
const functionName = place => text((functionOf(place) ?? place).name);

function placeName(place) {
  if (place.address)
    return `${functionOf(place) ? `${text(functionOf(place).dso)} ` : ''}0x${place.address}`;
  if (place.offset === undefined && functionName(place) === '[unknown]' && functionOf(place))
    return `${text(functionOf(place).dso)} (no symbol)`;
  return functionName(place) + (place.offset ? `+0x${place.offset.toString(16)}` : '');
}

function placeLink(place) {
  const href = `#function/${place.function}` + (place.offset ? `/${place.offset}` : '');
  return functionOf(place)?.blocks ? el('a', {href}, placeName(place)) : placeName(place);
}

// Tables. A column has a title and a value; with a format it is a number.

const PAGE_ROWS = 200;

function cell(column, row) {
  const value = column.value(row);
  if (column.format)
    return el('td', {class: `number ${column.toned ? tone(value) : ''}`}, column.format(value));
  return el('td', {class: 'text', title: value}, column.link ? placeLink(column.link(row)) : value);
}

const bar = share => el('td', {class: 'bar'}, el('div', {style: `width:${100 * share}%`}));

function compareBy(column, descending) {
  return (left, right) => {
    const [a, b] = [column.value(left), column.value(right)];
    const order = column.format ? (a ?? -1) - (b ?? -1) : a.localeCompare(b);
    return descending ? -order : order;
  };
}

// The first column orders the rows at first. A column that no row has a value for is left out.
function table(title, hint, rows, allColumns) {
  const columns = allColumns.filter(
    column => column && rows.some(row => (column.value(row) ?? '') !== ''));
  if (!rows.length)
    return [el('h2', {}, title), el('p', {class: 'hint'}, 'The recording has none.')];

  const most = largest(rows, columns[0].value) || 1;
  const state = {column: columns[0], descending: true, shown: PAGE_ROWS};
  const body = el('tbody', {});
  const status = el('span', {class: 'faint', role: 'status'});
  const search = el('input', {type: 'search', placeholder: 'Search (press /)', 'aria-label': 'Search',
                              oninput: draw});
  const more = el('button', {onclick: () => { state.shown += PAGE_ROWS; draw(); }}, 'Show more');
  const heads = columns.map(column => el('th', {class: column.format && 'number', scope: 'col'},
    el('button', {title: column.help, onclick: () => sortBy(column)}, column.title)));

  function sortBy(column) {
    state.descending = column === state.column ? !state.descending : Boolean(column.format);
    state.column = column;
    draw();
  }

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = rows.filter(row => {
      const all = columns.filter(c => !c.format).map(c => c.value(row)).join(' ').toLowerCase();
      return words.every(word => all.includes(word));
    }).sort(compareBy(state.column, state.descending));
    heads.forEach((head, i) => head.setAttribute('aria-sort',
      columns[i] !== state.column ? 'none' : state.descending ? 'descending' : 'ascending'));
    body.replaceChildren(...found.slice(0, state.shown).map(row => el('tr', {},
      bar(columns[0].value(row) / most), columns.map(column => cell(column, row)))));
    status.textContent = `${number(found.length)} of ${number(rows.length)} rows`;
    more.hidden = found.length <= state.shown;
  }

  draw();
  return [el('h2', {}, title), el('p', {class: 'hint'}, hint), el('div', {class: 'tools'}, search, status),
          el('div', {class: 'card scroll'},
             el('table', {class: 'rows'}, el('thead', {}, el('tr', {}, el('th', {}), heads)), body)),
          el('p', {}, more)];
}

const counted = (title, value, help) => ({title, value, help, format: number});
const share = (title, value, help) => ({title, value, help, format: percent});
const place = (title, link) => ({title, link, value: row => placeName(link(row))});
const sourceColumn = (title, link) => ({title, value: row => text(link(row).srcline)});
const missColumn = {...share('Mispredicted', missRate, 'Of the times that it was taken'), toned: true};
const limited = (shown, all) => shown < all ? ` The top ${number(shown)} of ${number(all)}.` : '';

function functionsView() {
  const rows = data.functions.map((item, index) => ({...item, function: index}));
  return table('Hot functions', 'Open one for its control-flow graph and source.' +
               limited(rows.length, data.allFunctions), rows, [
    share('Samples', row => ratio(row.samples, data.samples)),
    place('Function', row => row),
    {title: 'Binary', value: row => text(row.dso)},
    data.count && counted('Branches', row => row.count, 'Taken branches in it'),
    data.count && counted('Entered', row => row.entries, 'Calls and jumps to its start'),
    missColumn,
  ]);
}

const siteColumns = [
  place('From', site => site),
  sourceColumn('Source', site => site),
  {title: 'Class', value: site => text(site.class)},
  {...place('To', site => site.targets[0]),
   value: site => placeName(site.targets[0]), help: 'Its most frequent target'},
  share('Taken', takenShare, 'Of the times that a conditional branch was reached'),
  missColumn,
  {title: 'Cycles', value: site => ratio(site.cycles, site.timed), format: decimal,
   help: 'On average, since the branch before'},
];

const branchesView = () => table(
  'Hot branches', 'Branch instructions, by how often they were taken.' +
  limited(data.hot.length, data.allSites), data.hot,
  [counted('Count', site => site.count), ...siteColumns]);

const mispredictedView = () => table(
  'Worst-predicted branches',
  'Only taken branches are recorded, so a branch that was wrongly predicted taken is not counted.',
  data.worst, [counted('Misses', site => site.missed), counted('Count', site => site.count), ...siteColumns]);

const indirectView = () => table(
  'Indirect-call targets', 'A call that nearly always has one target can be made direct.',
  data.indirect.flatMap(site => site.targets.map(target => ({...target, site}))), [
    counted('Count', row => row.count),
    place('Call', row => row.site),
    sourceColumn('Source', row => row.site),
    place('Target', row => row),
    share('Share of call', row => row.count / row.site.count),
    counted('Targets', row => row.site.fanOut, 'All targets of this call'),
    missColumn,
  ]);

// The summary.

const card = (title, ...content) => el('section', {class: 'card'}, el('h3', {}, title), content);
const fact = (title, value, note) => card(title, el('strong', {}, value), el('span', {class: 'faint'}, note));

function mix(title, parts, whole) {
  const most = largest(parts, ([, count]) => count);
  return parts.some(([name]) => name) && card(title, el('table', {}, parts.map(([name, count]) =>
    el('tr', {}, el('td', {class: 'text'}, name ?? 'not known'), bar(count / most),
       el('td', {class: 'number'}, count / whole < 0.0005 ? '<0.1%' : percent(count / whole))))));
}

function summaryView() {
  const byCount = parts => [...parts].sort((a, b) => b[1] - a[1]);
  const top = data.functions.slice(0, 10).filter(item => item.samples).map((item, index) => [placeLink({function: index}), item.samples]);
  const source = {software: 'No prediction or cycles', none: 'No branch stacks were recorded',
                  hardware: [data.cpu, data.arch].filter(Boolean).join(', ')};
  return [
    el('div', {class: 'grid facts'},
       fact('Branch source', data.source, source[data.source]),
       fact('Samples', number(data.samples), data.events.join(', ')),
       data.count > 0 && fact('Branches', number(data.count), `at ${number(data.allSites)} places` +
                              (data.wrongPath ? `; ${number(data.wrongPath)} on a wrong path left out` : '')),
       data.count > 0 && fact('Stack depth', number(data.deepest),
                              `${decimal(data.count / data.stacks)} on average`),
       hasPrediction && fact('Mispredicted', percent(missRate(data)), 'of taken branches'),
       hasCycles && fact('Cycles', decimal(data.cycles / data.timed), 'between taken branches')),
    el('div', {class: 'grid'}, mix('Hottest functions, by samples', top, data.samples),
       mix('Branch classes', byCount(data.classes), data.count),
       mix('Privilege of the target', byCount(data.privileges), data.count)),
    card('Fitness for optimisers, as perf doctor judges it', data.findings.length
      ? data.findings.map(finding => el('p', {class: `finding ${finding.severity}`},
                                        el('b', {}, `${finding.severity}: `), finding.text))
      : 'Nothing to warn of.'),
  ];
}

// A function's graph: blocks in address order; forward jumps pass on the right, backward ones on the left.

const BLOCK_WIDTH = 350, ROW = 16, GAP = 26, LANE = 10, PADDING = 6, COLUMNS = 46;

function graphEdges(item, index) {
  const blockAt = new Map(item.blocks.map((block, i) => [block.offset, i]));
  return item.blocks.flatMap((block, from) => {
    const edges = block.sites.filter(site => !/CALL|RET/.test(text(site.class))).flatMap(
      site => site.targets.filter(target => target.function === index && blockAt.has(target.offset))
        .map(target => ({...target, from, to: blockAt.get(target.offset)})));
    if (block.fallsThrough && item.blocks[from + 1]?.offset === block.last + 1)
      edges.push({from, to: from + 1, count: block.fallsThrough, straight: true});
    return edges;
  });
}

// Short edges get the inner lanes. Returns the number of lanes.
function assignLanes(edges) {
  const lanes = [];
  for (const edge of edges.sort((a, b) => Math.abs(a.to - a.from) - Math.abs(b.to - b.from))) {
    const [low, high] = [Math.min(edge.from, edge.to), Math.max(edge.from, edge.to)];
    const free = lanes.findIndex(lane => lane.every(([a, b]) => high < a || low > b));
    edge.lane = free < 0 ? lanes.push([]) - 1 : free;
    lanes[edge.lane].push([low, high]);
  }
  return lanes.length;
}

function siteLabel(site, index) {
  const [kind, target] = [text(site.class).toLowerCase() || 'branch', site.targets[0]];
  const within = target.function === index && !kind.includes('call');
  const name = within ? `+0x${target.offset.toString(16)}` : placeName(target);
  const figures = (site.reached ? `, ${Math.round(100 * takenShare(site))}% taken` : '') +
                  (missRate(site) >= 0.005 ? `, ${Math.round(100 * missRate(site))}% missed` : '');
  const where = kind === 'ret' ? '' : ` \u2192 ${site.fanOut > 1 ? `${site.fanOut} targets` : name}`;
  return clip(kind + where, COLUMNS - figures.length) + figures;
}

function drawEdge(edge, boxes, left, hottest) {
  const [from, to] = [boxes[edge.from], boxes[edge.to]];
  const width = 1 + 5 * Math.sqrt(edge.count / hottest), head = 3 + width * 0.7;
  const about = svg('title', {}, `${number(edge.count)} times` +
                    (edge.judged ? `, ${percent(missRate(edge))} mispredicted` : ''));
  let path, arrow, label;
  if (edge.straight) {
    const x = left + BLOCK_WIDTH / 2;
    path = `M${x} ${from.bottom}V${to.top - 7}`;
    arrow = [x - head, to.top - 8, x + head, to.top - 8, x, to.top];
    label = svg('text', {x: x + 12, y: to.top - 9, class: 'faint'}, number(edge.count));
  } else {
    const side = edge.to > edge.from ? 1 : -1, wall = side > 0 ? left + BLOCK_WIDTH : left;
    const x = wall + side * (20 + LANE * edge.lane), [start, end] = [from.bottom - 9, to.top + 9];
    const bend = Math.min(7, Math.abs(end - start) / 2);
    path = `M${wall} ${start}H${x - side * bend}Q${x} ${start} ${x} ${start + side * bend}` +
           `V${end - side * bend}Q${x} ${end} ${x - side * bend} ${end}H${wall + side * 7}`;
    arrow = [wall + side * 8, end - head, wall + side * 8, end + head, wall, end];
  }
  return svg('g', {class: `edge ${tone(missRate(edge))}`}, about,
             svg('path', {d: path, 'stroke-width': width}), svg('polygon', {points: arrow.join(' ')}), label);
}

function drawGraph(item, index, pick) {
  const edges = graphEdges(item, index), jumps = edges.filter(edge => !edge.straight);
  const left = 24 + LANE * assignLanes(jumps.filter(edge => edge.to <= edge.from));
  const width = left + BLOCK_WIDTH + 24 + LANE * assignLanes(jumps.filter(edge => edge.to > edge.from));
  const hottest = largest(item.blocks, block => block.count);
  let y = 2;
  const boxes = item.blocks.map(block => {
    const top = y, bottom = top + Math.max(1 + block.sites.length, 1.6) * ROW + 2 * PADDING;
    y = bottom + GAP;
    return {top, bottom};
  });
  const blocks = item.blocks.map((block, i) => {
    const {top, bottom} = boxes[i], runs = number(block.count);
    const name = `+0x${block.offset.toString(16)} ${text(block.srcline)}`;
    const row = (n, attributes, ...content) =>
      svg('text', {x: left + 8, y: top + PADDING + 12 + n * ROW, ...attributes}, content);
    return svg('g', {class: 'block', role: 'button', 'aria-label': `${name}, ran ${runs} times`,
                     ...onActivate(() => pick([i], 'source'))},
      svg('rect', {x: left, y: top, width: BLOCK_WIDTH, height: bottom - top, rx: 5,
                   style: `fill:${heat(block.count / hottest)}`}),
      row(0, {'font-weight': 700}, clip(name, COLUMNS - 2 - runs.length)),
      row(0, {x: left + BLOCK_WIDTH - 8, 'text-anchor': 'end'}, `${runs}\u00d7`),
      block.sites.map((site, n) => row(n + 1, {class: tone(missRate(site)) || 'faint'}, siteLabel(site, index),
                                       svg('title', {}, site.targets.map(placeName).join('\n')))));
  });
  const hottestEdge = largest(edges, edge => edge.count);
  edges.sort((a, b) => a.count - b.count).forEach(edge => { edge.node = drawEdge(edge, boxes, left, hottestEdge); });
  const node = svg('svg', {class: 'graph', width, height: y - GAP + 4}, edges.map(edge => edge.node), blocks);
  return {node, blocks, edges};
}

function drawSources(item, pick) {
  const sites = new Map(item.blocks.flatMap(block => block.sites).map(site => [site.offset, site]));
  const hottest = largest(item.blocks, block => block.count), rows = [];
  const chip = site => site.reached && el('span', {
    class: `chip ${tone(missRate(site))}`,
    title: `${placeName(site)}: taken ${number(site.taken)} of ${number(site.reached)} times` +
           (site.judged ? `, ${percent(missRate(site))} mispredicted` : ''),
  }, `${Math.round(100 * takenShare(site))}%`);
  const drawLine = (line, i, lines) => {
    const runs = largest(line.blocks, block => item.blocks[block].count);
    const chips = line.branches.map(offset => chip(sites.get(offset))).filter(Boolean);
    const node = el('tr', {class: i && lines[i - 1].line + 1 < line.line ? 'gap' : '',
                           ...runs && onActivate(() => pick(line.blocks, 'graph'))},
      el('td', {class: 'number', style: runs ? `background:${heat(runs / hottest)}` : ''}, runs ? number(runs) : ''),
      el('td', {}, chips.slice(0, 3), chips.length > 3 && `+${chips.length - 3}`),
      el('td', {class: 'number faint'}, line.line), el('td', {class: 'code'}, text(line.text)));
    rows.push({node, blocks: line.blocks});
    return node;
  };
  const nodes = item.sources.map(file => [
    el('h3', {}, text(file.path), file.lines.every(line => line.text === undefined) && ' (not found here)'),
    el('table', {class: 'source'},
       el('tr', {}, el('th', {class: 'number'}, 'Runs'), el('th', {}, 'Taken'), el('th', {class: 'number'}, 'Line'), el('th', {})),
       file.lines.map(drawLine))]);
  return {rows, nodes: nodes.length ? nodes : 'No source lines: build this binary with -g.'};
}

function functionView(index, offset) {
  const item = data.functions[index];
  if (!item?.blocks)
    return functionsView();
  const graph = drawGraph(item, index, pick), sources = drawSources(item, pick);

  function pick(blocks, reveal) {
    const lit = sources.rows.filter(row => row.blocks.some(block => blocks.includes(block)));
    graph.node.classList.add('picked');
    graph.blocks.forEach((node, i) => node.classList.toggle('lit', blocks.includes(i)));
    graph.edges.forEach(edge => edge.node.classList.toggle('lit', blocks.includes(edge.from) || blocks.includes(edge.to)));
    sources.rows.forEach(row => row.node.classList.toggle('lit', lit.includes(row)));
    if (reveal !== 'source')
      graph.blocks[blocks[0]].scrollIntoView({block: 'center'});
    if (reveal !== 'graph')
      lit[0]?.node.scrollIntoView({block: 'center'});
  }

  const wanted = item.blocks.findIndex(block => block.offset <= offset && offset <= block.last);
  if (wanted >= 0)
    queueMicrotask(() => pick([wanted], 'both'));
  const key = (kind, label) => el('span', {class: `edge ${kind}`}, el('i', {}), label);
  return [
    el('h2', {}, text(item.name)),
    el('p', {class: 'hint'}, `${text(item.dso)} \u00b7 ${percent(item.samples / data.samples)} of samples \u00b7 ` +
       `${number(item.count)} taken branches` + (item.judged ? ` \u00b7 ${percent(missRate(item))} mispredicted` : '') +
       (item.blocks.length < item.allBlocks ? ` \u00b7 the ${item.blocks.length} hottest of ${item.allBlocks} blocks` : '')),
    el('p', {class: 'hint legend'}, el('span', {}, 'Thicker edges ran more often; backward jumps are on the left.'),
       hasPrediction && [el('span', {}, 'Mispredicted:'), key('', 'under 2%'), key('poor', '2 to 10%'), key('bad', 'over 10%')]),
    el('div', {class: 'detail'}, el('section', {class: 'card', 'aria-label': 'Control-flow graph'}, graph.node),
       el('section', {class: 'card', 'aria-label': 'Source'}, sources.nodes)),
  ];
}

// The history, as an icicle chart.

const TILE = 23, NARROWEST_TILE = 0.003;

function historyTree() {
  const root = {stacks: data.historyStacks, children: []}, path = [root];
  for (const item of data.history) {
    const node = {...item, parent: path[item.depth], children: []};
    node.parent.children.push(node);
    path[item.depth + 1] = node;
  }
  return root;
}

function historyView() {
  const root = historyTree();
  const chart = el('div', {class: 'icicle'}), status = el('div', {class: 'status', role: 'status'});
  const label = node => !node.parent ? 'All stacks' : !node.depth ? placeName(node) :
    node.srcline === undefined ? placeName(node) : `${text(node.srcline)} ${functionName(node)}`;
  const hue = node => [...placeName({...node, offset: undefined, address: undefined})].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 359, 7);
  const describe = node => status.replaceChildren(el('b', {}, percent(node.stacks / root.stacks)), ' ',
    ...node.parent ? [placeLink(node), ` ${text(node.class)} ${text(node.srcline)}`] : ['of the stacks']);

  function zoom(top, focus) {
    const tiles = [], above = [];
    let rows = 0;
    const tile = (node, row, left, width, kind) => {
      rows = Math.max(rows, row + 1);
      node.tile = el('button', {
        class: kind, 'aria-label': `${label(node)}, ${percent(node.stacks / root.stacks)}`,
        style: `top:${row * TILE}px;left:${100 * left}%;width:${100 * width}%;--hue:${hue(node)}`,
        onclick: () => zoom(node, true), onmouseenter: () => describe(node), onfocus: () => describe(node),
      }, width > 0.02 && label(node));
      tiles.push(node.tile);
    };
    const descend = (node, row, left) => {
      for (const child of node.children.sort((a, b) => b.stacks - a.stacks)) {
        const width = child.stacks / top.stacks;
        if (width < NARROWEST_TILE)
          break;
        tile(child, row, left, width);
        descend(child, row + 1, left);
        left += width;
      }
      if (!node.parent && left < 1 - NARROWEST_TILE)
        tiles.push(el('span', {class: 'faint', style: `top:${row * TILE}px;left:${100 * left}%`}, 'rarer functions'));
    };
    for (let node = top; node; node = node.parent)
      above.unshift(node);
    above.forEach((node, row) => tile(node, row, 0, 1, node === top && node.parent ? undefined : 'above'));
    descend(top, above.length, 0);
    chart.replaceChildren(...tiles);
    chart.style.height = `${rows * TILE}px`;
    chart.onkeydown = event => {
      if (event.key === 'Escape')
        zoom(top.parent ?? root, true);
    };
    describe(top);
    if (focus)
      top.tile.focus();
  }

  zoom(root, false);
  return [el('h2', {}, 'Branch history'),
          el('p', {class: 'hint'}, 'Under each sampled function are the branches that led to it, the latest first; ' +
             'a loop shows once. Click or press Enter to zoom in, Escape to zoom out.' +
             (root.stacks < data.stacks ? ` From ${number(root.stacks)} stacks drawn at random.` : '')),
          status, el('div', {class: 'card'}, chart)];
}

// Navigation. A view that the recording has nothing for is left out.

const views = [
  ['summary', 'Summary', summaryView, true],
  ['functions', 'Functions', functionsView, true],
  ['branches', 'Branches', branchesView, data.count],
  ['mispredicted', 'Mispredicted', mispredictedView, hasPrediction],
  ['indirect', 'Indirect calls', indirectView, data.count],
  ['history', 'History', historyView, data.history.length],
].filter(view => view[3]);

function show(event) {
  const [name, index, offset] = location.hash.slice(1).split('/');
  const [current, , draw] = views.find(([id]) => id === (name === 'function' ? 'functions' : name)) ?? views[0];
  document.querySelector('nav').replaceChildren(...views.map(([id, title]) =>
    el('a', {href: `#${id}`, 'aria-current': id === current ? 'page' : undefined}, title)));
  main.replaceChildren(...name === 'function' ? functionView(Number(index), Number(offset)) : draw());
  if (event) {
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  }
}

const root = document.documentElement, prefersDark = matchMedia('(prefers-color-scheme: dark)');
const setDark = dark => { root.dataset.theme = dark ? 'dark' : 'light'; };
setDark(prefersDark.matches);
prefersDark.addEventListener('change', event => setDark(event.matches));
document.getElementById('theme').addEventListener('click', () => setDark(root.dataset.theme !== 'dark'));
document.getElementById('recording').textContent = data.recording.split('/').pop();
document.title = `${data.recording} \u2013 brperf`;
addEventListener('hashchange', show);
addEventListener('keydown', event => {
  const search = main.querySelector('input');
  if (event.key === '/' && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
show();
